#pragma once

#include "isolate/sandbox/natives.h"

namespace runsdk::internal {

// clone(value, makeError): a deep copy by V8's own serializer, as browsers and Node make it.
void Clone(const CallbackInfo& info);

}  // namespace runsdk::internal
