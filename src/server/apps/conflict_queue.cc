#include "server/apps/conflict_queue.h"

#include <algorithm>
#include <iterator>
#include <vector>

namespace runsdk::server {

void ConflictQueue::Add(const std::string& app_id, Start start) {
  std::unique_lock lock(state_->mutex);
  const auto [queue, is_new] = state_->queues.try_emplace(app_id);
  queue->second.waiting.push_back(std::move(start));
  if (is_new) queue->second.since = Clock::now();
  lock.unlock();
  if (is_new) Pass(state_, app_id, 0);
}

bool ConflictQueue::IsInUse(const std::string& app_id) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->queues.contains(app_id);
}

void ConflictQueue::Pass(const std::shared_ptr<State>& state, const std::string& app_id,
                         int64_t turn) {
  std::unique_lock lock(state->mutex);
  const auto found = state->queues.find(app_id);
  if (found == state->queues.end() || found->second.turn != turn) return;
  Queue& queue = found->second;
  if (queue.waiting.empty()) {
    state->queues.erase(found);
    return;
  }
  const Start start = std::move(queue.waiting.front());
  queue.waiting.pop_front();
  queue.since = Clock::now();
  const int64_t next = queue.turn = ++state->turns;
  lock.unlock();
  start({nullptr, [state, app_id, next](void*) { Pass(state, app_id, next); }});
}

void ConflictQueue::Poll() {
  static constexpr std::chrono::milliseconds kLongestTurn(100);
  std::vector<Start> released;
  std::unique_lock lock(state_->mutex);
  for (auto next = state_->queues.begin(); next != state_->queues.end();) {
    if (Clock::now() - next->second.since < kLongestTurn) {
      ++next;
      continue;
    }
    std::ranges::move(next->second.waiting, std::back_inserter(released));
    next = state_->queues.erase(next);
  }
  lock.unlock();
  for (const Start& start : released) start(nullptr);
}

}  // namespace runsdk::server
