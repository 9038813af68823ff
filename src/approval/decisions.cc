#include "approval/decisions.h"

#include <algorithm>
#include <vector>

#include "approval/grants.h"
#include "approval/rulebook.h"
#include "base/model/arguments.h"
#include "base/model/limits.h"
#include "base/model/secret_edits.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"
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
  const auto is_text = [](const std::string& text) {
    return text.size() <= kMaxTextBytes && IsUtf8(text);
  };
  if (!is_text(decision.by) || !is_text(decision.reason) ||
      !std::ranges::all_of(decision.roles, is_text))
    refuse("has a `by`, a role or a reason that is not UTF-8, or is longer than 16384 bytes");

  const bool edits = !decision.args.is_undefined();
  if ((edits || decision.grant) && (decision.action != Action::kApprove || request.plan))
    refuse("has `args` or a grant, which only the approval of one call can have");
  if (edits && decision.args.kind() != Value::Kind::kArray)
    refuse("has `args` that are not a list; give all the arguments, as the request has them");
  if (const auto failure = CheckFits(decision.args, limits, "the list of its arguments"))
    refuse("fails: " + failure->message);
  if (decision.grant) CheckGrantTerms(decision, request);
}

std::string TextOf(const Approvers& approvers) {
  std::string text = approvers.count == 1 ? "someone" : std::to_string(approvers.count) + " people";
  for (const std::string& role : approvers.roles)
    text += (&role == approvers.roles.data() ? " with the role " : " or ") + role;
  return text + (approvers.not_self ? " other than the run's own principal" : "");
}

void CheckApprover(const RequestStanding& standing, const Decision& decision) {
  const Request& request = standing.request;
  const Decider decider{.by = decision.by, .roles = decision.roles};
  std::string wanted;
  for (const Approvers& approvers : request.approvers) {
    if (IsAmong(decider, approvers, request.principal)) return;
    wanted += (wanted.empty() ? "" : ", and ") + TextOf(approvers);
  }
  if (wanted.empty()) return;
  throw Error(code::kNotAnApprover,
              "the request " + request.id + " is for " + wanted + ", and " +
                  (decision.by.empty() ? "the decision does not say who made it"
                                       : decision.by + " is not among them"));
}

// Several people approve one thing.
void CheckAgreement(const RequestStanding& standing, const Decision& decision) {
  for (const Decision& earlier : standing.decisions) {
    if (decision.action != Action::kApprove) return;
    if (earlier.by == decision.by) {
      throw Error(code::kStaleDecision, decision.by + " has approved " + decision.request_id +
                                            " already; it waits for someone else");
    }
    if (DigestOf(earlier.args) != DigestOf(decision.args) ||
        DigestOf(earlier.grant) != DigestOf(decision.grant)) {
      throw Error(code::kInvalidDecision, "the approval of " + decision.request_id +
                                              " must have the same `args` and grant as that by " +
                                              earlier.by + ", which is in its `approvals`");
    }
  }
}

// Its maker's roles may have changed since.
bool IsRepeat(Decision decision, const Decision& earlier) {
  decision.roles = earlier.roles;
  return decision == earlier;
}

}  // namespace

std::string RequestId(std::string_view idempotency_key, int number, const Question& question,
                      const Value& args, const Judgment& terms) {
  const std::string digest = Digest(
      {"request", idempotency_key, std::to_string(number), NameOf(question.kind), question.reason,
       question.details.text(), args.text(), terms.summary, Value(terms.approvers).text()});
  return "req_" + ToHex(digest.substr(0, 12));
}

Decision WithRoles(Decision decision, const Policy& policy) {
  if (const Rulebook* rules = PolicyAccess::Rules(policy); rules != nullptr && !decision.by.empty())
    decision.roles = rules->RolesOf(decision.by, std::move(decision.roles));
  return decision;
}

Decision WithSecrets(Decision decision, const RequestStanding& standing) {
  if (standing.secrets.empty() || decision.args.is_undefined()) return decision;
  // A later approver agrees to the edit of an earlier one, as the request shows that.
  for (const Decision& earlier : standing.decisions) {
    if (DigestOf(Redact(earlier.args, standing.secrets)) != DigestOf(decision.args)) continue;
    decision.args = earlier.args;
    return decision;
  }
  try {
    decision.args = RestoreSecrets(decision.args, standing.request.args, standing.secrets);
  } catch (const ValueMismatch& mismatch) {
    throw Error(code::kInvalidDecision,
                "the `args` of the decision on " + standing.request.id + ": " + mismatch.what());
  }
  return decision;
}

bool IsNewDecision(const RequestStanding& standing, const Decision& decision,
                   const ResolvedLimits& limits, Millis now) {
  const Request& request = standing.request;
  CheckFit(request, decision, limits);
  const auto refuse = [&](const std::string& what) {
    throw Error(code::kStaleDecision, "the request " + request.id + " " + what);
  };
  for (const Decision& earlier : standing.decisions) {
    if (IsRepeat(decision, earlier)) return false;
  }
  if (standing.settled()) {
    const Decision& last = standing.decisions.back();
    refuse("was already decided: " + std::string(NameOf(last.action)) +
           (last.by.empty() ? "" : ", by " + last.by));
  }
  if (request.expires_at && ToMillis(*request.expires_at) <= now) {
    refuse("expired at " + FormatTime(*request.expires_at));
  }
  if (!standing.open) refuse("was withdrawn: its run no longer waits for it");
  CheckApprover(standing, decision);
  CheckAgreement(standing, decision);
  return true;
}

}  // namespace runsdk::internal
