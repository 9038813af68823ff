#pragma once

#include "base/model/secrets.h"

namespace runsdk::internal {

// Puts the secrets of `args` back into `edit`, an edited copy of their redacted form. A list
// element may have moved, so it gets the secrets of the original element that it most resembles.
// Throws ValueMismatch for a "[secret]" that matches no secret, or could match several.
Value RestoreSecrets(const Value& edit, const Value& args, const Places& places);

}  // namespace runsdk::internal
