#pragma once

// Writes the frames that the host sends to a task.

#include <cstdint>
#include <string>

#include "base/model/records.h"
#include "isolate/send_queue.h"

namespace runsdk::internal {

// What comes before the first turn of a script.
void AppendSetup(std::string& out, const Header& header, int64_t memory_bytes);
// Takes the place of AppendSetup for a run whose setup differs from the last only in its seed.
void AppendNextRun(std::string& out, const Header& header);

// `payload` is sent in place of the delivery's value.
void AppendDelivery(SendQueue& out, const Delivery& delivery, Value payload, bool replayed);

}  // namespace runsdk::internal
