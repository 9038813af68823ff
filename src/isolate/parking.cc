#include "isolate/parking.h"

#include <algorithm>
#include <utility>

namespace runsdk::internal {

Parking::Parking(Loop& loop, const PoolOptions& options, Discard discard)
    : options_(options), discard_(std::move(discard)), timer_(loop, [this] { Evict(); }) {}

void Parking::Park(std::string key, std::unique_ptr<Task> task, KeptWithTask kept) {
  const int64_t bytes = task->MemoryBytes() + kept.bytes;
  if (bytes > options_.max_parked_bytes) return discard_(std::move(task));
  bytes_ += bytes;
  task->account().Park(kept.bytes);
  places_.push_back({.key = std::move(key),
                     .task = std::move(task),
                     .state = std::move(kept.state),
                     .bytes = bytes,
                     .until = Clock::now() + std::chrono::milliseconds(options_.park_ms)});
  Evict();
}

std::unique_ptr<Task> Parking::Claim(const std::string& key, std::shared_ptr<void>& state) {
  // Quick runs share a key. The newest task is the warmest, and those not needed can then expire.
  const auto newest = std::ranges::find(places_.rbegin(), places_.rend(), key, &Place::key);
  if (newest == places_.rend()) return nullptr;
  const auto place = std::prev(newest.base());
  std::unique_ptr<Task> task = std::move(place->task);
  bytes_ -= place->bytes;
  if (!task->lost()) state = std::move(place->state);
  places_.erase(place);
  if (!task->lost()) return task;
  discard_(std::move(task));
  return nullptr;
}

void Parking::Prune() {
  std::erase_if(places_, [this](const Place& place) {
    if (!place.task->lost()) return false;
    bytes_ -= place.bytes;
    return true;
  });
}

bool Parking::DiscardOldest() {
  if (places_.empty()) return false;
  bytes_ -= places_.front().bytes;
  discard_(std::move(places_.front().task));
  places_.pop_front();
  return true;
}

void Parking::Evict() {
  const Clock::time_point now = Clock::now();
  while (!places_.empty() && (std::ssize(places_) > options_.max_parked ||
                              bytes_ > options_.max_parked_bytes || places_.front().until <= now)) {
    DiscardOldest();
  }
  if (places_.empty()) return;
  timer_.Start(std::chrono::ceil<std::chrono::milliseconds>(places_.front().until - now).count());
}

}  // namespace runsdk::internal
