#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>

#include "base/os/loop.h"
#include "checkpoint/session_state.h"

namespace runsdk::internal {

// Lets this runtime's operations on each session go one at a time, in the order in which they came.
// Used only on the loop.
class SessionQueue {
 public:
  struct Operation {
    // Call the argument exactly once, when the operation has ended.
    std::function<void(std::function<void()>)> start{};
    // Called instead of `start`, if `stop` is requested or the queue closes while it waits.
    std::function<void()> abandon{};
    std::stop_token stop{};
  };

  explicit SessionQueue(Loop& loop) : loop_(loop) {}

  void Add(const SessionKey& key, Operation operation);
  // Abandons the operations that wait.
  void Close();

  bool is_busy(const SessionKey& key) const { return queues_.contains(key); }
  int64_t waiting() const { return waiting_; }
  bool idle() const { return queues_.empty(); }

 private:
  struct Waiting {
    Operation operation;
    std::optional<std::stop_callback<std::function<void()>>> on_stop{};
  };
  using Queue = std::list<std::shared_ptr<Waiting>>;

  void Start(const SessionKey& key, const Operation& operation);
  void StartNext(const SessionKey& key);

  Loop& loop_;
  // A session has a queue, perhaps an empty one, while an operation on it is under way.
  std::map<SessionKey, Queue> queues_;
  int64_t waiting_ = 0;
};

}  // namespace runsdk::internal
