#include "approval/gate.h"

#include <utility>

#include "approval/budgets.h"

namespace runsdk::internal {
namespace {

using Basis = Authority::Basis;
using Kind = Verdict::Kind;

int64_t Balance(const Accounts& accounts, const std::string& account) {
  const auto found = accounts.find(account);
  return found == accounts.end() ? 0 : found->second;
}

// A call is charged once, however often it is invoked.
void ApplyBudgets(const Assessment& assessment, const RunHistory& run, const CallHistory& call,
                  GateResult& gate_result) {
  for (const Expense& expense : assessment.expenses) {
    const std::string& account = expense.charge.account;
    const std::string& former = expense.former_account;
    const int64_t due =
        expense.charge.amount - Balance(call.charged, account) - Balance(call.charged, former);
    if (due <= 0 && (call.charged.contains(account) || call.charged.contains(former))) continue;
    const int64_t spent = expense.shared ? expense.spent : Balance(run.spent, account);
    const std::optional<Judgment> over =
        Overrun(expense, AddAmounts(spent, Balance(run.pretended, account)), due);
    if (over) gate_result.judgment.Add(*over);
    const Charge& charge = gate_result.charges.emplace_back(account, due);
    if (!expense.shared) continue;
    gate_result.shared.push_back({.charge = charge,
                                  .limit = over ? std::nullopt : std::optional(expense.limit),
                                  .window_ms = expense.window_ms,
                                  .former_account = former,
                                  .budget = expense.over.rules.at(0)});
  }
}

Failure Denied(const char* code, const std::string& what, const std::string& reason) {
  return {.code = code, .message = what + (reason.empty() ? "" : ": " + reason)};
}

void AskAgain(Judgment& judgment, const std::string& why) {
  const std::string before =
      judgment.asks() && !judgment.reason.empty() ? ": " + judgment.reason : "";
  judgment.Add({.kind = Kind::kAsk, .human_only = true});
  judgment.reason = why + before;
}

// Gives nothing for a call that is to ask, or to fail as `gate_result` then says.
std::optional<Authority> FindAuthority(const Header& header, const std::string& function,
                                       const Assessment& assessment, const RunHistory& run,
                                       const CallHistory& call, bool in_plan,
                                       GateResult& gate_result) {
  Judgment& judgment = gate_result.judgment;
  const auto suffice = [&](const std::vector<Decider>& deciders) {
    return Satisfy(deciders, judgment.approvers, header.principal);
  };
  if (const auto& approval = call.approval) {
    if (approval->version != assessment.version) {
      AskAgain(judgment, "The function's definition has changed since it was approved");
    } else if (!approval->args.is_undefined() && approval->args != assessment.args) {
      AskAgain(judgment, "The arguments have changed since they were approved");
    } else if (assessment.Bars(approval->authority.deciders)) {
      AskAgain(judgment, "Someone who approved it has since been revoked");
    } else if (!suffice(approval->authority.deciders)) {
      AskAgain(judgment, "It takes other approvers than it had");
    } else if (judgment.over_budget && !approval->over_budget) {
      AskAgain(judgment, "It was approved, but is now over a budget");
    } else {
      return approval->authority;
    }
    return std::nullopt;
  }
  if (const auto denial = run.denials.find(assessment.digest);
      denial != run.denials.end() && judgment.asks()) {
    gate_result.failure =
        Denied(code::kApprovalDenied, function + " was denied earlier in this run", denial->second);
    return std::nullopt;
  }
  if (in_plan && suffice(run.plan->authority.deciders) &&
      (run.plan->over_budget || !judgment.over_budget))
    return run.plan->authority;
  if (judgment.allows()) return Authority{.basis = Basis::kPolicy};
  if (const auto& grant = assessment.grant;
      grant && !judgment.over_budget && suffice(grant->deciders))
    return Authority{.basis = Basis::kGrant, .deciders = grant->deciders, .grant = grant->id};
  gate_result.reviewable = !judgment.human_only && !assessment.review;
  if (judgment.human_only || !assessment.review) return std::nullopt;
  const Judgment review = Judgment::Of(*assessment.review);
  if (review.allows()) return Authority{.basis = Basis::kReviewer};
  if (review.denies())
    gate_result.failure =
        Denied(code::kPolicyDenied, function + " was denied by the reviewer", review.reason);
  if (review.asks()) judgment.Add(review);
  return std::nullopt;
}

Authority Completed(Authority authority, const Assessment& assessment, const Judgment& judgment) {
  authority.rules = judgment.rules;
  authority.policy = assessment.policy;
  authority.arguments = assessment.arguments;
  return authority;
}

}  // namespace

GateResult Gate::Pass(const Header& header, uint32_t index, const std::string& function,
                      Effect effect, const Assessment& assessment, const RunHistory& run,
                      const CallHistory& call) {
  GateResult gate_result{.judgment = assessment.judgment, .failure = assessment.failure};
  Judgment& judgment = gate_result.judgment;
  if (gate_result.failure) return gate_result;
  if (!judgment.denies()) ApplyBudgets(assessment, run, call, gate_result);
  gate_result.ruled = judgment.kind;
  if (judgment.denies()) {
    gate_result.failure =
        Denied(code::kPolicyDenied, function + " was denied by policy", judgment.reason);
    return gate_result;
  }

  // What allowed an iterator to start covers its further items, for as long as it stands.
  if (assessment.continues) {
    if (assessment.Bars(assessment.continues->deciders)) {
      gate_result.failure = Denied(code::kPolicyDenied, function + " was stopped",
                                   "someone who approved it has since been revoked");
    } else {
      gate_result.authorized = AuthorizedCall(
          index, assessment.args, Completed(*assessment.continues, assessment, judgment));
    }
    return gate_result;
  }

  const bool plan_stands = run.plan && !assessment.Bars(run.plan->authority.deciders);
  const bool in_plan =
      plan_stands && !call.charged.contains(assessment.digest) &&
      Balance(run.spent, assessment.digest) < Balance(run.planned, assessment.digest) &&
      run.planned_versions.at(function) == assessment.version;
  if (run.plan && !call.approval && !in_plan && effect != Effect::kRead)
    judgment.Add({.kind = Kind::kAsk,
                  .reason = plan_stands ? "it is not in the plan that was approved"
                                        : "someone who approved the plan has since been revoked",
                  .human_only = true});
  if (judgment.asks() && judgment.reason.empty()) judgment.reason = function + " needs approval";

  std::optional<Authority> authority =
      FindAuthority(header, function, assessment, run, call, in_plan, gate_result);
  if (!authority) return gate_result;
  if (in_plan) gate_result.charges.push_back({.account = assessment.digest, .amount = kUnit});
  gate_result.authorized = AuthorizedCall(index, assessment.args,
                                          Completed(std::move(*authority), assessment, judgment));
  return gate_result;
}

}  // namespace runsdk::internal
