#pragma once

#include "runsdk/value.h"

namespace runsdk::internal {

// Gives every NaN in the value's float arrays the same bits: positive, quiet and with no payload.
// JavaScript leaves those bits to the engine, and V8's depend on which of its tiers ran the code.
Value WithOneNaN(const Value& value);

}  // namespace runsdk::internal
