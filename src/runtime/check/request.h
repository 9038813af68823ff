#pragma once

// What a checker's task is told. guest/check/job.ts has the other side.

#include "base/model/records.h"
#include "runtime/check/checker.h"

namespace runsdk::internal {

// The guest profile whose result is the problems of its source.
inline constexpr char kCheckProfile[] = "check";

// Has the source, the names of all that it can call or import, and the limits of the task.
Header CheckHeader(const CheckJob& job, const RuntimeOptions& options);

// The delivery that starts the check. It has the schemas of only those functions that the source
// mentions, so its size does not grow with the application.
Delivery CheckStart(const CheckJob& job, const RuntimeOptions& options);

}  // namespace runsdk::internal
