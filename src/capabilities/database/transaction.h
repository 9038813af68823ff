#pragma once

#include "capabilities/database/execution.h"
#include "capabilities/database/process_pool.h"
#include "capabilities/database/write_queue.h"

namespace runsdk::internal::db {

// What the calls of all databases share.
struct Engine {
  ProcessPool processes;
  WriteQueues writers;
};

// Carries out one call: runs `work` on one consistent state of the run's database, and commits what
// it changed. Blocks the thread. Throws an error for the script.
Value Transact(Call& call, const Work& work, const DatabaseOptions& options, Engine& engine);

}  // namespace runsdk::internal::db
