#pragma once

#include <cstddef>
#include <string>

#include "runsdk/value.h"

namespace runsdk::internal {

// A value for a reader, in at most `max_bytes`: JSON if it is plain data and fits. Otherwise its
// strings, lists and objects are all cut in step, each saying how much is left out.
std::string Sketch(const Value& value, size_t max_bytes);

// At most `max_bytes` of `text`, ending in "..." if that is not all.
std::string Cut(std::string_view text, size_t max_bytes);

}  // namespace runsdk::internal
