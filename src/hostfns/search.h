#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hostfns/ranking.h"
#include "runsdk/function.h"

namespace runsdk::internal {

// As Runtime::Search. Throws INVALID_OPTION for a bound below 1.
std::string Search(Ranker& ranker, const FunctionSet& functions, std::string_view query,
                   int64_t limit, int64_t max_chars);

// The globals that hold the functions, as in "orders, payments", in about `max_bytes`.
std::string GlobalsOf(const FunctionSet& functions, size_t max_bytes);

}  // namespace runsdk::internal
