#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "base/loop.h"
#include "base/offload.h"
#include "base/records.h"
#include "runsdk/rule.h"

namespace runsdk::internal {

// Every call passes here between its check and its function.
class Gate {
 public:
  Gate(Loop& loop, Offload& offload, Rule policy)
      : loop_(loop), offload_(offload), policy_(std::move(policy)) {}

  // Gives the stricter verdict of the policy and the function's own rule, later, on the loop.
  void Judge(const std::shared_ptr<const CallInfo>& call, const Rule& approval, const Value& args,
             const std::function<void(Screened)>& done) const;

  // What follows from a verdict: the call runs, asks as the Verdict says, or fails. `approved` is
  // what a person approved for this call earlier, if anything.
  static std::variant<AuthorizedCall, Verdict, Failure> Pass(uint32_t index,
                                                             std::string_view function,
                                                             const Screened& screened,
                                                             const std::optional<Value>& approved);

 private:
  // Adds what `rule` says to what was said so far.
  void Consult(const Rule& rule, const std::shared_ptr<const CallInfo>& call,
               const Screened& so_far, const std::function<void(Screened)>& done) const;

  Loop& loop_;
  Offload& offload_;
  Rule policy_;
  // A rule may answer after the gate has gone.
  std::shared_ptr<const bool> alive_ = std::make_shared<const bool>(true);
};

}  // namespace runsdk::internal
