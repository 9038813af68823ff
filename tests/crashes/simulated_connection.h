#pragma once

// All the simulated processes share one thread. Their transactions overlap because a connection can
// suspend its process in the middle of one, and have the other processes take steps meanwhile.

#include <functional>
#include <memory>
#include <vector>

#include "crashes/world.h"

namespace runsdk::test::crashes {

// The state that the connections of one process share. A process does one thing at a time, so they
// all use one real connection.
struct Line {
  internal::sql::Database& real;
  // Until it is set, nothing fails and nothing interleaves.
  bool started = false;
  // The process is inside a call to the store, and other processes are taking steps.
  bool suspended = false;
  // The process has met a lock of a suspended process.
  bool blocked = false;
  // The store is out of reach for this many more commits.
  int64_t outage = 0;
  // These are called if the current transaction commits, even if the answer is then lost.
  std::vector<std::function<void()>> on_commit{};
  int64_t commits = 0;
};

// Returns a connection that passes its statements to `line.real`, and adds the faults, the
// interleaving and the missing lock that `world` calls for. A statement that would wait for a lock
// fails instead, since the holder of the lock cannot go on before the statement returns.
std::unique_ptr<internal::sql::Database> OpenSimulated(World& world, Line& line);

// Whether the error is a planned fault, or stands for a wait for a lock.
bool IsSimulatedFailure(const std::exception_ptr& error);

}  // namespace runsdk::test::crashes
