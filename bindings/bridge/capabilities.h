#pragma once

#include <optional>

#include "bridge/steps.h"

namespace runsdk::bridge {

// Takes {http, hooks}, {files, hooks}, {kv} or {database}, and gives nothing for a function's own
// object. `hooks` lists what is in the binding's language: the places of the endpoints whose
// credential has a callback, called as "fetch PLACE", or the mounts with a backend, called as
// "files NAME METHOD".
std::optional<FunctionSet> ReadCapability(const Value& object, Steps& steps);

}  // namespace runsdk::bridge
