#pragma once

// Parses the policy language (docs/policy.md). Both functions throw INVALID_POLICY.

#include <vector>

#include "approval/rulebook.h"
#include "base/value/document.h"

namespace runsdk::internal {

Rulebook ReadRulebook(const Document& document);

// Parses the `args` of a rule, a budget or a grant, and adds the paths that they use to `paths`.
std::vector<Condition> ReadConditions(const Node& node, Paths& paths);

}  // namespace runsdk::internal
