#include "runtime/compiled/quick_queue.h"

#include <algorithm>
#include <utility>

#include "base/os/resources.h"

namespace runsdk::internal {

void QuickQueue::Add(const std::string& key, Start start) {
  lines_[key].waiting.push_back(std::move(start));
  Advance(key);
}

void QuickQueue::Advance(const std::string& key) {
  static constexpr int64_t kLongestTurnMs = 15;
  static const int64_t kMostStarted = std::max<int64_t>(4, 2 * CpuCount());
  Line& line = lines_.at(key);
  if (line.started.empty() && line.waiting.empty()) {
    lines_.erase(key);
    return;
  }
  if (line.waiting.empty() || std::ssize(line.started) >= kMostStarted) return;
  // It is posted, so that the ended run has parked its task, and no timer destroys itself.
  const auto end_turn = [this, key, turn = ++turns_] {
    ++posted_;
    loop_.Post([this, key, turn] {
      --posted_;
      const auto found = lines_.find(key);
      if (found != lines_.end() && found->second.started.erase(turn) > 0) Advance(key);
    });
  };
  line.started.try_emplace(turns_, loop_, end_turn).first->second.Start(kLongestTurnMs);
  const Start start = std::move(line.waiting.front());
  line.waiting.pop_front();
  start(end_turn);
}

}  // namespace runsdk::internal
