#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runsdk/request.h"

namespace runsdk::internal {

// Throws INVALID_OPTION for a malformed label. The syntax is strict, since a label with a stray
// capital or space would match no rule.
void CheckLabel(std::string_view label);

// Returns the labels of both lists, sorted and without duplicates.
std::vector<std::string> Union(std::vector<std::string> labels,
                               const std::vector<std::string>& more = {});

std::vector<std::string> NamesOf(const std::vector<LabelOrigin>& origins);

// Describes an origin, such as `the label "private" came from files.read at line 3`.
std::string TextOf(const LabelOrigin& origin);

}  // namespace runsdk::internal
