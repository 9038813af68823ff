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

// What a rule says of a call. Among several, deny beats ask and ask beats allow.
struct Verdict {
  enum class Kind : uint8_t { kAllow, kAsk, kDeny };

  Kind kind = Kind::kDeny;
  // Ask: shown to the person. Deny: shown to the script, so say what is allowed instead.
  std::string reason{};
  // Ask: undecided for this long, the call fails with APPROVAL_EXPIRED.
  std::optional<int64_t> expires_in_ms{};
  // Ask: what is to happen, in one line, and who may decide.
  std::string summary{};
  std::optional<Approvers> approvers{};
  // Ask: the reviewer may not settle it. To name approvers implies this.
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

inline constexpr bool kAlways = true;
inline constexpr bool kNever = false;

// Judges a call by its checked arguments: a function's `approval`, or a runtime's `policy`.
// It runs on the runtime's loop, or for large arguments on another thread, so it must be
// thread-safe and must not block. A rule that throws denies the call. It may be asked about the
// same call more than once.
class Rule {
 public:
  // May finish later, on any thread.
  using Judge = std::function<void(const CallInfo&, const Value& args, Callback<Verdict>)>;

  // Allows everything.
  Rule() = default;

  // kAlways asks; kNever allows.
  template <std::same_as<bool> Bool>
  Rule(Bool ask) : Rule(ask ? Rule(Verdict::Ask()) : Rule()) {}

  Rule(Verdict verdict)
      : judge_([verdict = std::move(verdict)](const CallInfo&, const Value&,
                                              const Callback<Verdict>& done) { done(verdict); }) {}

  // Takes the parameters of the function, or `Arguments`, after an optional `const CallInfo&`.
  // Returns a Verdict, or true to ask.
  template <detail::HasSignature Predicate>
  Rule(Predicate predicate)
      : judge_([predicate = std::move(predicate)](const CallInfo& call, const Value& args,
                                                  const Callback<Verdict>& done) {
          done(Result<Verdict>::Of([&] {
            return ToVerdict(detail::Signature<Predicate>::Invoke(predicate, call, args));
          }));
        }) {}

  static Rule Async(Judge judge) {
    Rule rule;
    rule.judge_ = std::move(judge);
    return rule;
  }

  // Empty if the rule allows everything.
  const Judge& judge() const { return judge_; }

 private:
  static Verdict ToVerdict(Verdict verdict) { return verdict; }
  static Verdict ToVerdict(bool ask) { return ask ? Verdict::Ask() : Verdict::Allow(); }

  Judge judge_;
};

// May settle what would ask a person, by allowing or denying. If it asks, throws or takes too long,
// the person is asked. It starts on a thread of its own, so it may block, and may finish later.
// The request has no id yet.
using Reviewer = std::function<void(const CallInfo&, const Request&, Callback<Verdict>)>;

}  // namespace runsdk
