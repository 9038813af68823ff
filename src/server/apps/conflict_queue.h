#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace runsdk::server {

// Lets the HTTP requests of an app run one at a time once they have conflicted, since of many that
// change the same data at once only one would succeed. Being right does not depend on this queue,
// so a request that is slow simply ends it, and all that wait start at once.
class ConflictQueue {
 public:
  // The next request starts when the last copy of the argument is destroyed.
  using Start = std::function<void(std::shared_ptr<void>)>;

  // Calls `start` in its turn, perhaps before it returns.
  void Add(const std::string& app_id, Start start);
  bool IsInUse(const std::string& app_id) const;
  // Ends the queues that a slow request holds up. Call it regularly.
  void Poll();

 private:
  using Clock = std::chrono::steady_clock;

  struct Queue {
    // Identifies the request whose turn it is.
    int64_t turn = 0;
    Clock::time_point since;
    std::deque<Start> waiting;
  };

  struct State {
    std::mutex mutex;
    std::map<std::string, Queue> queues;
    int64_t turns = 0;
  };

  // Starts the next request if `turn` is the current one.
  static void Pass(const std::shared_ptr<State>& state, const std::string& app_id, int64_t turn);

  const std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace runsdk::server
