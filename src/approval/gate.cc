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

// Adds what `rule` says to what was said so far.
void Consult(const std::shared_ptr<Loop::Mailbox>& mailbox, const Rule& rule,
             const std::shared_ptr<const CallInfo>& call, Screened so_far,
             const std::function<void(Screened)>& done) {
  if (!rule.judge() || so_far.verdict.kind == Verdict::Kind::kDeny) {
    mailbox->Post([so_far = std::move(so_far), done] { done(so_far); });
    return;
  }
  Complete<Verdict>(
      mailbox, [&](const Callback<Verdict>& judged) { rule.judge()(*call, so_far.args, judged); },
      [call, so_far, done](Result<Verdict> result) mutable {
        if (result.ok()) {
          result.value().reason = Excerpt(result.value().reason, kMaxReasonBytes);
          so_far.verdict = Stricter(so_far.verdict, result.value());
        } else {
          so_far.verdict = Verdict::Deny();
          so_far.failure = {.code = code::kPolicyDenied,
                            .message = call->function() + " was denied, since a rule for it failed",
                            .cause = result.error()};
        }
        done(std::move(so_far));
      });
}

}  // namespace

void Gate::Judge(const std::shared_ptr<const CallInfo>& call, const Rule& approval,
                 const Value& args, const std::function<void(Screened)>& done) const {
  // `call` keeps its function, and with it `approval`, alive.
  Consult(loop_.mailbox(), policy_, call, {.args = args, .verdict = Verdict::Allow()},
          [mailbox = loop_.mailbox(), call, &approval, done](Screened so_far) {
            Consult(mailbox, approval, call, std::move(so_far), done);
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
