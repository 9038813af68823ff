#pragma once

#include "runsdk/erasure.h"
#include "runsdk/export.h"
#include "runsdk/request.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// The approvers as Request::ToValue shows them. Receipts use the same form.
Value ShapeOf(const Approvers& approvers);

// The report as the bindings and the command line show it.
RUNSDK_EXPORT Value ShapeOf(const ErasureReport& report);

}  // namespace runsdk::internal
