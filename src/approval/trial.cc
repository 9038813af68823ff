#include "approval/trial.h"

#include "approval/budgets.h"
#include "approval/receipts.h"

namespace runsdk::internal {

PolicyCall CallOfReceipt(const Value& receipt) {
  const Value details = receipt["details"];
  return {.function = receipt["function"].As<std::string>(),
          .arguments = details["arguments"],
          .effect = details["effect"].As<Effect>(),
          .principal = details["principal"].As<std::string>(),
          .roles = details["roles"].As<std::vector<std::string>>(),
          .scope = details["scope"].As<std::string>(),
          .labels = details["labels"].As<std::optional<std::vector<std::string>>>().value_or(
              std::vector<std::string>())};
}

void Trial::Add(const Value& receipt) {
  if (receipt["kind"] != Receipt::Kind::kVerdict || receipt["function"] == kImportFunction) return;
  const Value details = receipt["details"];
  if (details["preview"] == true || details["revoked"] == true) return;
  // An iterator counts once, when it is started.
  if (!details["continues"].is_undefined()) return;
  const CallKey key(receipt["runId"].As<std::string>(), receipt["call"].As<int64_t>());
  const Millis time = TimeOfReceipt(receipt);
  if (seen_.insert(key).second) Judge(receipt, key, time);
  if (receipt["result"] == Verdict::Kind::kAllow) Spend(key, time);
}

void Trial::Judge(const Value& receipt, const CallKey& key, Millis time) {
  const Value details = receipt["details"];
  const PolicyCall call = CallOfReceipt(receipt);
  Weighed weighed = book_.Weigh(call, true);
  Judgment& after = weighed.judgment;
  if (const auto own = details["own"].As<Verdict::Kind>(); own > after.kind)
    after = {.kind = own, .reason = "the function's own rule says so"};
  for (const Expense& expense : weighed.expenses) {
    if (const auto over =
            Overrun(expense, AccountOf(expense, key, time).spent, expense.charge.amount))
      after.Add(*over);
  }
  if (!after.denies() && !weighed.expenses.empty()) due_[key] = std::move(weighed.expenses);
  if (after.allows()) Spend(key, time);

  ++result_.calls;
  const auto before = details["ruled"].As<Verdict::Kind>();
  if (before == after.kind || (weighed.met_secret && receipt["policy"] == book_.hash)) return;
  if (after.allows()) after.reason = ReasonOf(after);
  if (weighed.met_secret) after.reason += " (it goes by a secret, which no receipt has)";
  result_.changes.push_back({.receipt = receipt["number"].As<int64_t>(),
                             .run_id = key.first,
                             .call = call,
                             .before = before,
                             .after = after.kind,
                             .reason = after.reason});
}

Trial::Account& Trial::AccountOf(const Expense& expense, const CallKey& key, Millis time) {
  Account& account = accounts_[expense.charge.account + (expense.shared ? "" : key.first)];
  auto& charges = account.charges;
  for (; !charges.empty() && charges.front().first <= time - expense.window_ms.value_or(time);
       charges.pop_front())
    account.spent = std::max<int64_t>(account.spent - charges.front().second, 0);
  return account;
}

void Trial::Spend(const CallKey& key, Millis time) {
  const auto due = due_.extract(key);
  if (!due) return;
  for (const Expense& expense : due.mapped()) {
    Account& account = AccountOf(expense, key, time);
    account.spent = AddAmounts(account.spent, expense.charge.amount);
    if (expense.window_ms) account.charges.emplace_back(time, expense.charge.amount);
  }
}

}  // namespace runsdk::internal
