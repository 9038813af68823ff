#pragma once

#include <cstdint>

#include "bridge/steps.h"

namespace runsdk::bridge {

// The options of the worker that is this operation. Each handler that `object` sets to true becomes
// a step, and each error an event with {runId, error}.
WorkOptions ReadWorkOptions(const Value& object, int64_t operation, Steps& steps, const Sink& sink);

}  // namespace runsdk::bridge
