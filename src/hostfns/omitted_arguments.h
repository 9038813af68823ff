#pragma once

// A script may leave out an object whose members are all optional, as in `orders.list()`.

#include <cstddef>
#include <optional>

#include "runsdk/value.h"

namespace runsdk::internal {

// How many arguments a script must write, by a HostFunction's `parameters_schema`.
size_t RequiredArguments(const Value& parameters_schema);

// Returns `args` with an empty object for each such object that is left out, or nothing if none is.
std::optional<Value> WithOmittedObjects(const Value& parameters_schema, const Value& args);

}  // namespace runsdk::internal
