#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "store/sql/database.h"

namespace runsdk::internal::sql {

// Lends connections to threads, in the order in which they ask. It opens another connection only
// when all are in use. Any thread may call any method.
class ConnectionPool {
 public:
  using Opener = std::function<std::unique_ptr<Database>()>;

  ConnectionPool(size_t most, Opener open) : most_(most), open_(std::move(open)) {}

  // Adds a connection that is already open.
  void Add(std::unique_ptr<Database> database);

  // Calls `work` with a connection. If the pool may have several, one is reserved for work that is
  // `brief`, so that work which waits for a lock or reads a lot cannot hold up all the runs.
  void Use(bool brief, const std::function<void(Database&)>& work);

  // Closes the connections that nobody has used lately, except one.
  void CloseIdle();

 private:
  using Clock = std::chrono::steady_clock;
  struct Idle {
    std::unique_ptr<Database> database;
    Clock::time_point since;
  };

  std::unique_ptr<Database> Borrow(bool brief);
  std::unique_ptr<Database> OpenAnother(bool is_first);
  void Return(std::unique_ptr<Database> database, bool brief);
  bool CanServe(bool brief) const;

  const size_t most_;
  const Opener open_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // The most recently used connection is last.
  std::vector<Idle> idle_;
  // Whether the work of each waiting thread is brief.
  std::list<bool> waiting_;
  size_t lent_ = 0;
  size_t lent_for_long_ = 0;
  // After the server has refused a further connection, the pool makes do for a while.
  Clock::time_point grows_from_;
};

}  // namespace runsdk::internal::sql
