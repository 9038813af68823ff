#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace runsdk::internal {

// Runs the program z3 on an SMT-LIB problem. Returns the value of each of `terms` in a model, or
// nullopt if the problem has no solution. Blocks, and throws PROVER_FAILED.
std::optional<std::vector<std::string>> Solve(const std::string& problem,
                                              const std::vector<std::string>& terms,
                                              const std::stop_token& stop);

}  // namespace runsdk::internal
