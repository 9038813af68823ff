#pragma once

// Writes the frames that the host sends to a task.

#include <cstdint>
#include <string>

#include "base/model/records.h"

namespace runsdk::internal {

// What comes before the first turn of a script.
void AppendSetup(std::string& out, const Header& header, int64_t memory_bytes);

void AppendDelivery(std::string& out, const Delivery& delivery, bool replayed);

}  // namespace runsdk::internal
