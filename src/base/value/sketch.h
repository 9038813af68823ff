#pragma once

#include <cstddef>
#include <string>

#include "runsdk/value.h"

namespace runsdk::internal {

// Renders a value for a person or a model, in at most `max_bytes`. Plain data that fits is shown as
// JSON. Otherwise its strings, lists and objects are shortened evenly, and each says how much was
// left out.
std::string Sketch(const Value& value, size_t max_bytes);

// Returns at most `max_bytes` of `text`, ending in "..." if it was shortened.
std::string Cut(std::string_view text, size_t max_bytes);

}  // namespace runsdk::internal
