#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runsdk/request.h"

namespace runsdk::internal {

// Few spellings are allowed, since a label that differs by a slip would match no rule. Throws
// INVALID_OPTION.
void CheckLabel(std::string_view label);

// Sorted, and each once.
std::vector<std::string> Union(std::vector<std::string> labels,
                               const std::vector<std::string>& more = {});

std::vector<std::string> NamesOf(const std::vector<LabelOrigin>& origins);

// As in `the label "private" came from files.read at line 3`.
std::string TextOf(const LabelOrigin& origin);

}  // namespace runsdk::internal
