#pragma once

#include "capabilities/openapi/operation.h"
#include "runsdk/value.h"

namespace runsdk::internal::openapi {

// Returns the one object of a call's arguments as the server will get it, so that policies and
// approvers judge what is sent: a Date is its text, and a parameter that is null is left out.
// Throws ValueMismatch if it does not fit `schema`, which is that of the function's argument.
Value CheckedInput(const Operation& operation, const Value& schema, const Value& args);

}  // namespace runsdk::internal::openapi
