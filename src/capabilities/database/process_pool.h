#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "capabilities/database/sqlite_process.h"

namespace runsdk::internal::db {

// Bounds the SQLite processes, keeps them warm between calls, and ends those that stay idle, so
// that erased data leaves memory. Any thread may use it.
class ProcessPool {
 public:
  // What a process is for. It never serves anything else.
  struct Purpose {
    std::string scope{};
    std::string space{};
    // Head::id. A database that is empty has none, and so no process is kept for it.
    std::string id{};
    int64_t memory_bytes = 0;

    friend bool operator==(const Purpose&, const Purpose&) = default;
  };

 private:
  struct Slot {
    Purpose purpose;
    std::unique_ptr<SqliteProcess> process{};
    bool is_busy = true;
    // Whose call it serves, while it is busy.
    std::string principal{};
    Deadline idle_since{};
  };
  using Slots = std::list<Slot>;

 public:
  // The use of one process. The process is killed at the end, unless it is marked as reusable.
  class Lease {
   public:
    Lease(ProcessPool& pool, Slots::iterator slot) : pool_(pool), slot_(slot) {}
    ~Lease() { pool_.Release(slot_, is_reusable_); }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    // Starts the process if it is not running. Throws SANDBOX_UNAVAILABLE.
    SqliteProcess& Start();
    void set_reusable(bool is_reusable) { is_reusable_ = is_reusable; }

   private:
    ProcessPool& pool_;
    Slots::iterator slot_;
    bool is_reusable_ = false;
  };

  // Waits for a process, and prefers one whose caches agree with the head `token`. Throws
  // CANCELLED.
  Lease Take(const Purpose& purpose, const std::string& principal, const std::string& token,
             const std::stop_token& stop);

 private:
  // Whether the scope and the principal may each have one more busy process.
  bool HasShare(const std::string& scope, const std::string& principal) const;
  Slots::iterator FindIdle(const Purpose& purpose, const std::string& token);
  // Whether a process may start now. If an idle one must make room, it is moved to `ended`.
  bool MakeRoom(const Purpose& purpose, bool has_waited, Slots& ended);
  void Release(Slots::iterator slot, bool is_reusable);
  void EndIdleProcesses(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any released_;
  // The idle ones are in the order in which they were released.
  Slots slots_;
  // It starts with the first process, and must end before the other members.
  std::jthread reaper_;
};

}  // namespace runsdk::internal::db
