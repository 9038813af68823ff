#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "base/loop.h"
#include "base/records.h"
#include "runsdk/rule.h"

namespace runsdk::internal {

// Every call passes here between its check and its function.
class Gate {
 public:
  Gate(Loop& loop, Rule policy) : loop_(loop), policy_(std::move(policy)) {}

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
  Loop& loop_;
  Rule policy_;
};

}  // namespace runsdk::internal
