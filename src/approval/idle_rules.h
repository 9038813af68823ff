#pragma once

// Finds the rules and budgets that guard nothing, because what they name is misspelt or gone.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "approval/rulebook.h"
#include "runsdk/function.h"

namespace runsdk::internal {

// What a run starts with. `functions` is the full set, before `allow` narrows it.
struct RunStart {
  const FunctionSet& functions;
  std::string_view source;
  const std::vector<std::string>& labels;
  const std::vector<std::string>& roles;
};

// Throws INVALID_POLICY for the first rule that guards nothing, and suggests the nearest name. As
// an exception, if the rule is about a reserved namespace that the source does not mention, the run
// may start without that namespace. Returns the namespaces to leave out.
std::set<std::string> CheckForIdleRules(const Rulebook& book, const RunStart& run);

}  // namespace runsdk::internal
