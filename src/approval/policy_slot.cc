#include "approval/policy_slot.h"

#include <utility>

#include "approval/rulebook.h"

namespace runsdk::internal {

Policy PolicySlot::Get() const {
  const std::scoped_lock lock(mutex_);
  return policy_;
}

void PolicySlot::Set(Policy policy) {
  const std::scoped_lock lock(changing_);
  Install(std::move(policy));
}

void PolicySlot::Reload() {
  const std::scoped_lock lock(changing_);
  const std::string path = Get().path();
  if (path.empty())
    throw Error(code::kInvalidOption, "the policy is not from a file, so it cannot be read again");
  Install(Policy::Load(path));
}

void PolicySlot::Install(Policy policy) {
  if (const Rulebook* rules = has_store_ ? nullptr : PolicyAccess::Rules(policy)) {
    for (const Budget& budget : rules->budgets) {
      if (budget.per == Budget::Per::kRun) continue;
      throw Error(code::kInvalidPolicy, "the budget \"" + budget.rule.name + "\" is per " +
                                            std::string(NameOf(budget.per)) +
                                            ", which needs a runtime with a store");
    }
  }
  const std::scoped_lock lock(mutex_);
  std::swap(policy_, policy);
}

}  // namespace runsdk::internal
