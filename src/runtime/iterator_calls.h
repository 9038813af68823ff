#pragma once

#include <memory>
#include <set>
#include <string>
#include <utility>

#include "checkpoint/ledger.h"
#include "hostfns/call_context.h"
#include "runtime/call_assessor.h"
#include "runtime/open_iterators.h"

namespace runsdk::internal {

// Closing an iterator is always allowed, and counts as a read.
Assessment AssessmentToClose(const CallState& call, const HostFunction& function);

// Connects the calls of one attempt with the iterators that they start and continue. To the
// machine, each batch is an ordinary call.
class IteratorCalls {
 public:
  explicit IteratorCalls(OpenIterators open) : open_(std::move(open)) {}

  // Has a call for a further batch judged as the call that started the iterator was.
  void PrepareAssessment(const Ledger& ledger, uint32_t call, const std::string& policy,
                         CallFacts& facts, CallAssessor::Job& job);
  void CloseIfRefused(const Ledger& ledger, uint32_t call, const Assessment& assessment);

  // Makes the context in which any call runs.
  std::shared_ptr<CallContext> ContextFor(Loop& loop, const Ledger& ledger,
                                          const AuthorizedCall& call, CallFacts facts);
  // Keeps the iterator of a call that has ended, if it has more items.
  void KeepOpen(CallContext& context, const Invoked& invoked, const std::string& policy);

  OpenIterators TakeAll() { return std::exchange(open_, {}); }

 private:
  OpenIterators open_;
  // The calls that were last assessed without their check.
  std::set<uint32_t> unchecked_;
};

}  // namespace runsdk::internal
