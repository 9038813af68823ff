#include "store/sql/connection_pool.h"

#include <algorithm>
#include <utility>

namespace runsdk::internal::sql {
namespace {

constexpr std::chrono::seconds kLongestIdle(10);
constexpr std::chrono::seconds kAfterRefusal(2);

}  // namespace

void ConnectionPool::Add(std::unique_ptr<Database> database) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back({.database = std::move(database), .since = Clock::now()});
}

void ConnectionPool::Use(bool brief, const std::function<void(Database&)>& work) {
  std::unique_ptr<Database> database = Borrow(brief);
  try {
    work(*database);
  } catch (...) {
    Return(std::move(database), brief);
    throw;
  }
  Return(std::move(database), brief);
}

bool ConnectionPool::CanServe(bool brief) const {
  if (lent_ == 0) return true;
  if (!brief && lent_for_long_ + 1 >= most_) return false;
  return !idle_.empty() || (lent_ < most_ && Clock::now() >= grows_from_);
}

std::unique_ptr<Database> ConnectionPool::Borrow(bool brief) {
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto place = waiting_.insert(waiting_.end(), brief);
    const auto is_next = [&] {
      return std::ranges::find_if(waiting_, [&](bool other) { return CanServe(other); }) == place;
    };
    while (!is_next()) changed_.wait_for(lock, kAfterRefusal);
    waiting_.erase(place);
    if (!waiting_.empty()) changed_.notify_all();
    const bool is_first = ++lent_ == 1;
    if (!brief) ++lent_for_long_;
    if (!idle_.empty()) {
      std::unique_ptr<Database> database = std::move(idle_.back().database);
      idle_.pop_back();
      return database;
    }
    lock.unlock();
    try {
      return OpenAnother(is_first);
    } catch (const Failed&) {
      Return(nullptr, brief);
    } catch (...) {
      Return(nullptr, brief);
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

void ConnectionPool::Return(std::unique_ptr<Database> database, bool brief) {
  const std::scoped_lock lock(mutex_);
  --lent_;
  if (!brief) --lent_for_long_;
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
