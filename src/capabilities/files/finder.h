#pragma once

#include <string>
#include <vector>

#include "capabilities/files/tree.h"

namespace runsdk::internal {

// The paths of the files that match, sorted. It looks only into folders that can have one.
std::vector<std::string> FindFiles(const Tree& tree, Call& call, const std::string& pattern);

}  // namespace runsdk::internal
