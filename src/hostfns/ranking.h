#pragma once

#include <string_view>
#include <vector>

#include "hostfns/declarations.h"

namespace runsdk::internal {

// The functions that have a word of the query, the best first: BM25 over their names, descriptions
// and signatures. A query with no word gives them all.
std::vector<const NamedFunction*> Rank(const FunctionSet& functions, std::string_view query);

}  // namespace runsdk::internal
