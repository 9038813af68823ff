#pragma once

#include "base/model/secrets.h"

namespace runsdk::internal {

// Puts the secrets of `args` back into an `edit` of their redacted form. An element of a list may
// have moved, so it gets the secrets of the element that it is most like. Throws ValueMismatch for
// a "[secret]" that stands for no secret, or could stand for several.
Value RestoreSecrets(const Value& edit, const Value& args, const Places& places);

}  // namespace runsdk::internal
