#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace runsdk::internal {

// Runs the program z3 on declarations and assertions in SMT-LIB. Gives the value of each of `terms`
// in a model, or nothing if there is none. Blocks, and throws PROVER_FAILED.
std::optional<std::vector<std::string>> Solve(const std::string& problem,
                                              const std::vector<std::string>& terms,
                                              const std::stop_token& stop);

}  // namespace runsdk::internal
