#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "base/os/loop.h"

namespace runsdk::internal {

// Starts only a few quick runs of one script at a time. More would not end sooner, and each would
// need a task of its own. A few tasks that are always in use take half the CPU time of many, since
// their code is optimized and in the caches. Used only on the loop.
class QuickQueue {
 public:
  // Its argument lets the next run start, and may be called more than once. That also happens by
  // itself after a moment, so that a slow run holds up no other.
  using Start = std::function<void(std::function<void()>)>;

  explicit QuickQueue(Loop& loop) : loop_(loop) {}

  // Calls `start` in its turn, perhaps before it returns.
  void Add(const std::string& key, Start start);
  bool idle() const { return lines_.empty() && posted_ == 0; }

 private:
  struct Line {
    std::map<int64_t, Timer> started;
    std::deque<Start> waiting;
  };

  void Advance(const std::string& key);

  Loop& loop_;
  std::map<std::string, Line> lines_;
  int64_t turns_ = 0;
  int64_t posted_ = 0;
};

}  // namespace runsdk::internal
