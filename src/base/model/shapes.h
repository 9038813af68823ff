#pragma once

// Parts of the shape that every language shares, with keys in camelCase.

#include "runsdk/outcome.h"
#include "runsdk/request.h"
#include "runsdk/value.h"

namespace runsdk::internal {

Value ShapeOf(const Failure& error);
Value ShapeOf(const Approvers& approvers);
Value ShapeOf(const Decision& decision);

}  // namespace runsdk::internal
