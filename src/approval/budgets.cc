#include "approval/budgets.h"

#include "approval/rulebook.h"

namespace runsdk::internal {

std::optional<Judgment> Overrun(const Expense& expense, int64_t spent, int64_t due) {
  if (expense.problem.empty() && AddAmounts(spent, due) <= expense.limit) return std::nullopt;
  Judgment over = expense.over;
  const std::string state =
      "the budget \"" + over.rules.at(0) + "\" " +
      (expense.problem.empty()
           ? "has " + AmountText(std::max<int64_t>(expense.limit - spent, 0)) + " of " +
                 AmountText(expense.limit) + " left, and this takes " + AmountText(due)
           : "cannot count it, since " + expense.problem);
  over.reason = over.reason.empty() ? state : over.reason + " (" + state + ")";
  return over;
}

}  // namespace runsdk::internal
