#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "runsdk/call.h"
#include "runsdk/errors.h"
#include "runsdk/reflect.h"
#include "runsdk/request.h"
#include "runsdk/signature.h"
#include "runsdk/value.h"

namespace runsdk {

// A rule's answer for one call: allow it, ask a person first, or deny it. If several rules apply to
// a call, deny wins over ask, and ask wins over allow.
struct Verdict {
  enum class Kind : uint8_t { kAllow, kAsk, kDeny };

  Kind kind = Kind::kDeny;
  // With kAsk, the person who decides sees the reason. With kDeny, the script sees it, so say what
  // the script may do instead.
  std::string reason{};

  // The remaining fields apply only to kAsk.

  // If nobody decides the request within this time, the call fails with APPROVAL_EXPIRED.
  std::optional<int64_t> expires_in_ms{};
  // One line that tells the person what the call will do.
  std::string summary{};
  // Who may decide the request.
  std::optional<Approvers> approvers{};
  // A person must decide the request, even if the runtime has a Reviewer. Setting `approvers` has
  // this effect too.
  bool human_only = false;

  static Verdict Allow() { return {.kind = Kind::kAllow}; }
  static Verdict Ask(std::string reason = "", std::optional<int64_t> expires_in_ms = {}) {
    return {.kind = Kind::kAsk, .reason = std::move(reason), .expires_in_ms = expires_in_ms};
  }
  static Verdict Deny(std::string reason = "") {
    return {.kind = Kind::kDeny, .reason = std::move(reason)};
  }
};
RUNSDK_ENUM(Verdict::Kind, "allow", "ask", "deny")

// `.approval = kAlways` asks before every call of a function. kNever, the default, does not ask.
inline constexpr bool kAlways = true;
inline constexpr bool kNever = false;

// Gives a Verdict for a call, from the arguments that have passed the function's check. A
// function's `approval` is a Rule, and a runtime's `policy` can be a Rule too.
//
//   .approval = [](const std::string& order_id, double amount) { return amount > 100; }
//
// A rule runs on the runtime's loop, or on another thread if the arguments are large, so it must be
// thread-safe and must not block. If a rule throws, the call is denied. The runtime may evaluate a
// rule more than once for the same call.
class Rule {
 public:
  // A rule in callback form. `args` is the array of arguments. The callback may be called later,
  // from any thread.
  using Judge = std::function<void(const CallInfo&, const Value& args, Callback<Verdict>)>;

  // Allows every call.
  Rule() = default;

  // Asks before every call (kAlways), or allows every call (kNever).
  template <std::same_as<bool> Bool>
  Rule(Bool ask) : Rule(ask ? Rule(Verdict::Ask()) : Rule()) {}

  // Gives every call the same verdict.
  Rule(Verdict verdict)
      : judge_([verdict = std::move(verdict)](const CallInfo&, const Value&,
                                              const Callback<Verdict>& done) { done(verdict); }) {}

  // The predicate takes all the parameters of the host function, or else one `Arguments`. It may
  // take a `const CallInfo&` before them. It returns a Verdict, or a bool: true asks, and false
  // allows. FunctionSet::Add checks that the predicate's parameters fit the function's.
  template <detail::HasSignature Predicate>
  Rule(Predicate predicate) {
    if constexpr (!detail::ConvertersFor<Predicate>::kAllExist) {
      detail::ConvertersFor<Predicate>::ReportMissing();
    } else {
      parameters_schema_ = detail::ParametersSchemaIfKnown<Predicate>();
      judge_ = [predicate = std::move(predicate)](const CallInfo& call, const Value& args,
                                                  const Callback<Verdict>& done) {
        done(Result<Verdict>::Of([&] {
          return ToVerdict(detail::Signature<Predicate>::Invoke(predicate, call, args));
        }));
      };
    }
  }

  // Makes a rule that can answer later, for example after it has queried another service.
  static Rule Async(Judge judge) {
    Rule rule;
    rule.judge_ = std::move(judge);
    return rule;
  }

  // Empty for Rule() and kNever, which allow every call.
  const Judge& judge() const { return judge_; }

 private:
  friend class FunctionSet;

  static Verdict ToVerdict(Verdict verdict) { return verdict; }
  static Verdict ToVerdict(bool ask) { return ask ? Verdict::Ask() : Verdict::Allow(); }

  Judge judge_;
  // Undefined unless the rule was made from a predicate with typed parameters.
  Value parameters_schema_;
};

// Sees a request before a person does, and may decide it by answering Allow or Deny. If the
// reviewer answers Ask, throws or takes too long, the person is asked. The reviewer starts on a
// thread of its own, so it may block, and it may call the callback later. The request has no id
// yet.
using Reviewer = std::function<void(const CallInfo&, const Request&, Callback<Verdict>)>;

}  // namespace runsdk
