#pragma once

// Each target gives bytes to parsers of ours. It returns if they refuse them with an error of their
// own, or read them soundly. It throws anything else.

#include <map>
#include <string>
#include <string_view>

namespace runsdk::test {

using FuzzTarget = void (*)(std::string_view bytes);

// By the names of their folders in inputs/.
const std::map<std::string, FuzzTarget>& FuzzTargets();

}  // namespace runsdk::test
