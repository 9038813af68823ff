#pragma once

// The language of policies (docs/policy.md). Both throw INVALID_POLICY.

#include <vector>

#include "approval/rulebook.h"
#include "base/value/document.h"

namespace runsdk::internal {

Rulebook ReadRulebook(const Document& document);

// The `args` of a rule, a budget or a grant. Adds what they are about to `paths`.
std::vector<Condition> ReadConditions(const Node& node, Paths& paths);

}  // namespace runsdk::internal
