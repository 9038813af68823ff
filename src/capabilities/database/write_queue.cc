#include "capabilities/database/write_queue.h"

#include <algorithm>

#include "runsdk/errors.h"

namespace runsdk::internal::db {
namespace {

// A request of an app keeps its writes until it ends, so this is also the longest that a slow
// request holds up the next writer.
constexpr std::chrono::milliseconds kTimeToStoreWrite(100);
constexpr std::chrono::microseconds kTimeToStoreItem(200);
constexpr size_t kMaxSlowWrites = 256;
constexpr std::chrono::seconds kQueueLifetime(10);

}  // namespace

WriteQueue::Turn::Turn(WriteQueue& queue, const std::stop_token& stop) : queue_(queue) {
  std::unique_lock lock(queue_.mutex_);
  queue_.turns_.push_back(this);
  if (first_.wait(lock, stop, [&] { return queue_.turns_.front() == this; })) return;
  queue_.turns_.remove(this);
  throw Error(code::kCancelled, "the call was cancelled");
}

WriteQueue::Turn::~Turn() {
  const std::scoped_lock lock(queue_.mutex_);
  queue_.turns_.pop_front();
  if (!queue_.turns_.empty()) queue_.turns_.front()->first_.notify_one();
}

WriteQueue::LastWrite WriteQueue::last_write() {
  const std::scoped_lock lock(mutex_);
  return last_write_;
}

void WriteQueue::RecordWrite(const std::string& base, size_t items) {
  const std::scoped_lock lock(mutex_);
  ++last_write_.count;
  last_write_.base = base;
  last_write_.expected_by = std::chrono::steady_clock::now() + kTimeToStoreWrite +
                            (kTimeToStoreItem * static_cast<int64_t>(items));
}

Deadline WriteQueue::RecordSlowWrite(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(slow_writes_, [&](const auto& write) { return write.first == key; });
  if (found != slow_writes_.end()) return found->second;
  if (slow_writes_.size() == kMaxSlowWrites) slow_writes_.pop_front();
  return slow_writes_.emplace_back(key, std::chrono::steady_clock::now()).second;
}

std::shared_ptr<WriteQueue> WriteQueues::Of(const std::string& scope, const std::string& space) {
  const std::scoped_lock lock(mutex_);
  if (const Deadline now = std::chrono::steady_clock::now(); now >= next_sweep_) {
    next_sweep_ = now + kQueueLifetime;
    std::erase_if(queues_, [&](const auto& named) {
      return named.second.use_count() == 1 &&
             named.second->last_write().expected_by + kQueueLifetime < now;
    });
  }
  std::shared_ptr<WriteQueue>& queue = queues_[{scope, space}];
  if (!queue) queue = std::make_shared<WriteQueue>();
  return queue;
}

}  // namespace runsdk::internal::db
