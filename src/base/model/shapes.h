#pragma once

#include "runsdk/request.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// The approvers as Request::ToValue shows them. Receipts use the same form.
Value ShapeOf(const Approvers& approvers);

}  // namespace runsdk::internal
