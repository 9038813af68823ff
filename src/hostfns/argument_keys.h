#pragma once

// What a function's declared parameters say of the keys and strings in its arguments.

#include "base/model/secrets.h"
#include "runsdk/function.h"

namespace runsdk::internal {

// A key is unknown if its object's schema lists properties, lacks the key, and does not expressly
// allow others. Gives the arguments without such keys if the function drops them. Otherwise throws
// ValueMismatch for the first, with the nearest name.
Value WithoutUnknownKeys(const HostFunction& function, const Value& args);

// Where the named form of the arguments has a string whose schema has the format "decimal".
Places DecimalPlaces(const HostFunction& function, const Value& args);

}  // namespace runsdk::internal
