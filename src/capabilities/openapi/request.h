#pragma once

#include <string>

#include "capabilities/fetch/request.h"
#include "capabilities/openapi/operation.h"

namespace runsdk::internal::openapi {

// The operation's path with its parameters filled in, each within its own segment. Throws
// ValueMismatch for a value that a server could take for no segment, or for a step up.
std::string PathFor(const Operation& operation, const Value& input);

// The request for an input from CheckedInput. It depends on nothing else. Throws ValueMismatch.
FetchRequest RequestFor(const Operation& operation, const Value& input);

}  // namespace runsdk::internal::openapi
