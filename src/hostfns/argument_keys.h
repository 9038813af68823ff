#pragma once

// What a function's declared parameters say of the keys and strings in its arguments.

#include <string>
#include <string_view>
#include <vector>

#include "base/model/secrets.h"
#include "runsdk/function.h"

namespace runsdk::internal {

// Says which of `names` an unknown key may have been meant as, or else lists them.
std::string AdviceOnKey(std::string_view key, const std::vector<std::string_view>& names);

// A key is unknown if its object's schema lists properties, lacks the key, and does not expressly
// allow others. Gives the arguments without such keys if the function drops them. Otherwise throws
// ValueMismatch for the first, with the nearest name.
Value WithoutUnknownKeys(const HostFunction& function, const Value& args);

// Where the named form of the arguments has a string whose schema has the format "decimal".
Places DecimalPlaces(const HostFunction& function, const Value& args);

}  // namespace runsdk::internal
