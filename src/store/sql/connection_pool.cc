#include "store/sql/connection_pool.h"

#include <algorithm>
#include <utility>

namespace runsdk::internal::sql {
namespace {

constexpr std::chrono::seconds kLongestIdle(10);
constexpr std::chrono::seconds kAfterRefusal(2);

}  // namespace

Borrower::Borrower(std::string scope, bool brief) {
  OfThisThread() = {.scope = std::move(scope), .brief = brief};
}

Borrower::~Borrower() { OfThisThread() = {}; }

Borrower::Work& Borrower::OfThisThread() {
  thread_local Work work;
  return work;
}

void ConnectionPool::Add(std::unique_ptr<Database> database) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back({.database = std::move(database), .since = Clock::now()});
}

void ConnectionPool::Use(const std::function<void(Database&)>& work) {
  const Borrower::Work kind = Borrower::OfThisThread();
  std::unique_ptr<Database> database = Borrow(kind);
  try {
    work(*database);
  } catch (...) {
    Return(std::move(database), kind);
    throw;
  }
  Return(std::move(database), kind);
}

bool ConnectionPool::CanServe(const Borrower::Work& work) const {
  if (lent_ == 0) return true;
  const size_t reserved = lent_for_long_.contains(work.scope) ? 2 : 1;
  if (!work.brief && lent_for_long_.size() + reserved >= most_) return false;
  return !idle_.empty() || (lent_ < most_ && Clock::now() >= grows_from_);
}

std::unique_ptr<Database> ConnectionPool::Borrow(const Borrower::Work& work) {
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto place = waiting_.insert(waiting_.end(), work);
    const auto is_next = [&] {
      return std::ranges::find_if(waiting_, [&](const auto& other) { return CanServe(other); }) ==
             place;
    };
    while (!is_next()) changed_.wait_for(lock, kAfterRefusal);
    waiting_.erase(place);
    if (!waiting_.empty()) changed_.notify_all();
    const bool is_first = ++lent_ == 1;
    if (!work.brief) lent_for_long_.insert(work.scope);
    if (!idle_.empty()) {
      std::unique_ptr<Database> database = std::move(idle_.back().database);
      idle_.pop_back();
      return database;
    }
    lock.unlock();
    try {
      return OpenAnother(is_first);
    } catch (const Failed&) {
      Return(nullptr, work);
    } catch (...) {
      Return(nullptr, work);
      throw;
    }
  }
}

// The first connection connects when it is used, which waits for a server that is restarting.
std::unique_ptr<Database> ConnectionPool::OpenAnother(bool is_first) {
  std::unique_ptr<Database> database = open_();
  if (!is_first) database->Connect();
  return database;
}

void ConnectionPool::Return(std::unique_ptr<Database> database, const Borrower::Work& work) {
  const std::scoped_lock lock(mutex_);
  --lent_;
  if (!work.brief) lent_for_long_.erase(lent_for_long_.find(work.scope));
  if (database) {
    // The other connections are probably lost too, and the server may not let them all back in.
    if (!database->is_connected()) idle_.clear();
    idle_.push_back({.database = std::move(database), .since = Clock::now()});
  } else {
    grows_from_ = Clock::now() + kAfterRefusal;
  }
  changed_.notify_all();
}

void ConnectionPool::CloseIdle() {
  const std::scoped_lock lock(mutex_);
  while (idle_.size() > 1 && Clock::now() - idle_.front().since >= kLongestIdle)
    idle_.erase(idle_.begin());
}

}  // namespace runsdk::internal::sql
