#pragma once

#include <string>
#include <variant>
#include <vector>

#include "runsdk/options.h"

namespace runsdk::internal {

// Loads one import of a package in a task of its own, which runs no script and has no host
// function. `source` is the result of that import. Gives V8's compiled form of each file, or why
// the package cannot be loaded. It blocks, and throws if no task can be had. `options.worker_path`
// must be set.
std::variant<std::vector<Bytes>, std::string> TryPackage(PoolOptions options,
                                                         const std::string& import,
                                                         const Value& source);

}  // namespace runsdk::internal
