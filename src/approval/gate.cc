#include "approval/gate.h"

#include <algorithm>
#include <utility>

#include "base/completion.h"
#include "base/utf8.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxReasonBytes = 16384;

Verdict Stricter(Verdict a, Verdict b) {
  if (a.kind != b.kind) return a.kind > b.kind ? a : b;
  if (!b.reason.empty()) a.reason += (a.reason.empty() ? "" : "; ") + b.reason;
  if (b.expires_in_ms)
    a.expires_in_ms = std::min(*b.expires_in_ms, a.expires_in_ms.value_or(*b.expires_in_ms));
  return a;
}

Screened WithVerdict(Screened so_far, const CallInfo& call, Result<Verdict> result) {
  if (result.ok()) {
    result.value().reason = Excerpt(result.value().reason, kMaxReasonBytes);
    so_far.verdict = Stricter(so_far.verdict, result.value());
  } else {
    so_far.verdict = Verdict::Deny();
    so_far.failure = {.code = code::kPolicyDenied,
                      .message = call.function() + " was denied, since a rule for it failed",
                      .cause = result.error()};
  }
  return so_far;
}

}  // namespace

void Gate::Judge(const std::shared_ptr<const CallInfo>& call, const Rule& approval,
                 const Value& args, const std::function<void(Screened)>& done) const {
  // `call` keeps its function, and with it `approval`, alive.
  Consult(policy_, call, {.args = args, .verdict = Verdict::Allow()},
          [this, alive = std::weak_ptr(alive_), call, &approval, done](const Screened& so_far) {
            if (!alive.expired()) Consult(approval, call, so_far, done);
          });
}

void Gate::Consult(const Rule& rule, const std::shared_ptr<const CallInfo>& call,
                   const Screened& so_far, const std::function<void(Screened)>& done) const {
  if (!rule.judge() || so_far.verdict.kind == Verdict::Kind::kDeny) {
    return loop_.Post([so_far, done] { done(so_far); });
  }
  offload_.Run(so_far.args, [mailbox = loop_.mailbox(), &rule, call, so_far, done] {
    Complete<Verdict>(
        mailbox, [&](const Callback<Verdict>& judged) { rule.judge()(*call, so_far.args, judged); },
        [call, so_far, done](Result<Verdict> result) {
          done(WithVerdict(so_far, *call, std::move(result)));
        });
  });
}

std::variant<AuthorizedCall, Verdict, Failure> Gate::Pass(uint32_t index, std::string_view function,
                                                          const Screened& screened,
                                                          const std::optional<Value>& approved) {
  if (screened.failure) return *screened.failure;
  const Verdict& verdict = screened.verdict;
  if (verdict.kind != Verdict::Kind::kAllow && verdict.kind != Verdict::Kind::kAsk) {
    return Failure{.code = code::kPolicyDenied,
                   .message = std::string(function) + " was denied by policy" +
                              (verdict.reason.empty() ? "" : ": " + verdict.reason)};
  }
  if (approved ? *approved == screened.args : verdict.kind == Verdict::Kind::kAllow) {
    return AuthorizedCall(index, screened.args);
  }
  if (approved)
    return Verdict::Ask("The arguments have changed since they were approved",
                        verdict.expires_in_ms);
  return Verdict::Ask(
      verdict.reason.empty() ? std::string(function) + " needs approval" : verdict.reason,
      verdict.expires_in_ms);
}

}  // namespace runsdk::internal
