#pragma once

// The store takes only one of the writes that start from the same head, and the others must run
// again. So the writers of a database take turns, and each waits for the write before it to reach
// the store. This only saves work. The store's check of the head is what keeps writes correct.

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>

#include "capabilities/database/sqlite_process.h"

namespace runsdk::internal::db {

// The writers of one database in this process. Any thread may use it.
class WriteQueue {
 public:
  // A write that a function has committed. The store may not have it yet, and may never get it.
  struct LastWrite {
    // How many writes there have been.
    uint64_t count = 0;
    // The token of the head that it started from.
    std::string base{};
    // How long to wait for it.
    Deadline expected_by{};
  };

  // Turns are given in the order in which they were asked for.
  class Turn {
   public:
    // Waits for the turn. Throws CANCELLED.
    Turn(WriteQueue& queue, const std::stop_token& stop);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    WriteQueue& queue_;
    std::condition_variable_any first_;
  };

  LastWrite last_write();
  void RecordWrite(const std::string& base, size_t items);

  // Records a slow write of the call with this idempotency key, and returns the time of its first.
  // A call is here again if another process wrote before it each time.
  Deadline RecordSlowWrite(const std::string& key);

 private:
  std::mutex mutex_;
  // The first has the turn.
  std::list<Turn*> turns_;
  LastWrite last_write_;
  std::deque<std::pair<std::string, Deadline>> slow_writes_;
};

class WriteQueues {
 public:
  std::shared_ptr<WriteQueue> Of(const std::string& scope, const std::string& space);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<WriteQueue>> queues_;
  Deadline next_sweep_{};
};

}  // namespace runsdk::internal::db
