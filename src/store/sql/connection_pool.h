#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/sql/database.h"

namespace runsdk::internal::sql {

// Says, for as long as it lasts, on whose behalf this thread borrows connections. Work is `brief`
// if it neither waits for a lock nor reads a lot. A thread without a Borrower does long work for no
// scope.
class Borrower {
 public:
  Borrower(std::string scope, bool brief);
  ~Borrower();
  Borrower(const Borrower&) = delete;
  Borrower& operator=(const Borrower&) = delete;

 private:
  friend class ConnectionPool;
  struct Work {
    std::optional<std::string> scope{};
    bool brief = false;
  };

  static Work& OfThisThread();
};

// Lends connections to threads, in the order in which they ask. It opens another connection only
// when all are in use. Any thread may call any method.
class ConnectionPool {
 public:
  using Opener = std::function<std::unique_ptr<Database>()>;

  ConnectionPool(size_t most, Opener open) : most_(most), open_(std::move(open)) {}

  // Adds a connection that is already open.
  void Add(std::unique_ptr<Database> database);

  // Calls `work` with a connection. Long work leaves one connection for brief work, and the long
  // work of one scope leaves another for other scopes, if the pool may have that many.
  void Use(const std::function<void(Database&)>& work);

  // Closes the connections that nobody has used lately, except one.
  void CloseIdle();

 private:
  using Clock = std::chrono::steady_clock;
  struct Idle {
    std::unique_ptr<Database> database;
    Clock::time_point since;
  };

  std::unique_ptr<Database> Borrow(const Borrower::Work& work);
  std::unique_ptr<Database> OpenAnother(bool is_first);
  void Return(std::unique_ptr<Database> database, const Borrower::Work& work);
  bool CanServe(const Borrower::Work& work) const;

  const size_t most_;
  const Opener open_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // The most recently used connection is last.
  std::vector<Idle> idle_;
  std::list<Borrower::Work> waiting_;
  size_t lent_ = 0;
  // The scope of each connection that is lent for long work.
  std::multiset<std::optional<std::string>> lent_for_long_;
  // After the server has refused a further connection, the pool makes do for a while.
  Clock::time_point grows_from_;
};

}  // namespace runsdk::internal::sql
