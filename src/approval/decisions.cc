#include "approval/decisions.h"

#include <algorithm>
#include <vector>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/limits.h"
#include "base/utf8.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxTextBytes = 16384;

std::vector<Action> ActionsFor(RequestKind kind) {
  switch (kind) {
    case RequestKind::kApproval:
      return {Action::kApprove, Action::kDeny};
    case RequestKind::kAuth:
      return {Action::kAuthenticated, Action::kDeny};
    case RequestKind::kQuestion:
      return {Action::kAnswer, Action::kDeny};
    case RequestKind::kUnknownOutcome:
      return {Action::kRetry, Action::kSucceeded, Action::kDeny};
  }
  return {};
}

void CheckFit(const Request& request, const Decision& decision, const ResolvedLimits& limits) {
  const auto refuse = [&](const std::string& problem) {
    throw Error(code::kInvalidDecision, "the decision on " + request.id + " " + problem);
  };
  const std::vector<Action> fitting = ActionsFor(request.kind);
  if (std::ranges::find(fitting, decision.action) == fitting.end()) {
    refuse("does not fit: a request of kind " + std::string(NameOf(request.kind)) +
           " takes one of " + std::string(Value(fitting).text()));
  }
  const bool takes_value =
      decision.action == Action::kAnswer || decision.action == Action::kSucceeded;
  if (!takes_value && !decision.value.is_undefined()) {
    refuse("has a value, which only `answer` and `succeeded` carry");
  }
  if (decision.action == Action::kAnswer && decision.value.is_undefined()) refuse("has no value");
  if (const auto failure = CheckFits(decision.value, limits, "its value"))
    refuse("fails: " + failure->message);
  for (const std::string& text : {decision.by, decision.reason}) {
    if (text.size() > kMaxTextBytes || !IsUtf8(text)) {
      refuse("has a `by` or a reason that is not UTF-8, or is longer than 16384 bytes");
    }
  }
}

}  // namespace

std::string RequestId(std::string_view idempotency_key, int number, const Question& question,
                      const Value& args) {
  const std::string digest =
      Digest({"request", idempotency_key, std::to_string(number), NameOf(question.kind),
              question.reason, question.details.text(), args.text()});
  return "req_" + ToHex(digest.substr(0, 12));
}

bool IsNewDecision(const RequestStanding& standing, const Decision& decision,
                   const ResolvedLimits& limits, Millis now) {
  const Request& request = standing.request;
  CheckFit(request, decision, limits);
  const auto refuse = [&](const std::string& what) {
    throw Error(code::kStaleDecision, "the request " + request.id + " " + what);
  };
  if (standing.decision) {
    if (*standing.decision == decision) return false;
    refuse("was already decided: " + std::string(NameOf(standing.decision->action)) +
           (standing.decision->by.empty() ? "" : ", by " + standing.decision->by));
  }
  if (request.expires_at && ToMillis(*request.expires_at) <= now) {
    refuse("expired at " + FormatTime(*request.expires_at));
  }
  if (!standing.open) refuse("was withdrawn: its run no longer waits for it");
  return true;
}

}  // namespace runsdk::internal
