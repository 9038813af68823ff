#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "base/model/records.h"
#include "machine/recorder.h"

namespace runsdk::internal {

// The queue of what happens to a run next. Results, decisions, expiries and timers are ordered by
// when they happened or fell due, so a run that is resumed late takes the same path that it would
// have taken at the time.
class Agenda {
 public:
  struct Item {
    enum class Kind : uint8_t { kResult, kDecision, kExpiry, kTimer };

    Kind kind = Kind::kTimer;
    Millis time = 0;
    uint32_t call = 0;
    // A result is not delivered until the journal is durable up to this offset.
    int64_t position = 0;
    // For an expiry, only `request_id` is set.
    Decision decision{};
    // See TimedDecision::grant.
    std::string grant{};
  };

  // Starts with the undelivered results and pending expiries that earlier attempts left.
  explicit Agenda(const Recorder& recorder);

  void Add(Item item);
  // Schedules the expiry of an open request, if it has one.
  void AddExpiry(const std::string& request_id);

  // Returns the first item if it is due and not blocked. It stays first until it has been handled.
  std::optional<Item> Next(Millis now);
  // Whether the first item is due, even if it is blocked by the store or by a Hold.
  bool has_due_item(Millis now);
  // When the first item is due.
  std::optional<Millis> next_time();

  // Keeps a call from losing a race that it had won. If a call was decided before a timer fell due
  // but only runs afterwards, timers wait until Release, and its result is ordered at `time`.
  void Hold(uint32_t call, Millis time) { holds_[call] = time; }
  // Ends the call's hold, if any. Returns the time at which to order its result.
  Millis Release(uint32_t call, Millis now);

 private:
  // Ordered by time, and then by arrival.
  using Queue = std::map<std::pair<Millis, uint64_t>, Item>;

  const Queue::value_type* Front(Queue& queue) const;
  std::optional<Item> First();
  bool IsStale(const Item& item) const;

  const Recorder& recorder_;
  // Results that must wait while the script is blocked in a synchronous call. The result of that
  // call itself goes in `others_`.
  Queue results_;
  Queue others_;
  uint64_t added_ = 0;
  std::map<uint32_t, Millis> holds_;
};

}  // namespace runsdk::internal
