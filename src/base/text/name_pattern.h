#pragma once

#include <string_view>

#include "runsdk/export.h"

namespace runsdk::internal {

// Matches a name against a pattern of a policy: `*` stands for any text, and every other character
// for itself.
RUNSDK_EXPORT bool MatchesPattern(std::string_view pattern, std::string_view text);

// Whether `pattern` matches the function or names a namespace that contains it. For example, "crm"
// and "crm.*" both cover "crm.find".
RUNSDK_EXPORT bool Covers(std::string_view pattern, std::string_view function);

// Whether a pattern of `allow` selects the function. It is a name, "*", or a namespace with ".*".
RUNSDK_EXPORT bool Selects(std::string_view pattern, std::string_view function);

}  // namespace runsdk::internal
