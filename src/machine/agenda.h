#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "base/model/records.h"
#include "machine/recorder.h"

namespace runsdk::internal {

// What is to happen to a run next. Results, decisions, expiries and timers go by the time at which
// they happened or fell due, so a run that is resumed late takes the path that it would have taken
// at the time.
class Agenda {
 public:
  struct Item {
    enum class Kind : uint8_t { kResult, kDecision, kExpiry, kTimer };

    Kind kind = Kind::kTimer;
    Millis time = 0;
    uint32_t call = 0;
    // A result waits until the journal is durable up to here.
    int64_t position = 0;
    // An expiry sets only the id of its request.
    Decision decision{};
    // As in TimedDecision.
    std::string grant{};
  };

  // Takes up what an earlier attempt left.
  explicit Agenda(const Recorder& recorder);

  void Add(Item item);
  // That of an open request, if it has one.
  void AddExpiry(const std::string& request_id);

  // The first item, if its time has come. It stays first until it is dealt with.
  std::optional<Item> Next(Millis now);
  // Whether the time of the first item has come, even if it has to wait for something else.
  bool has_due_item(Millis now);
  // When the first item is due.
  std::optional<Millis> next_time();

  // A call that was decided before a timer fell due, but is only run afterwards, would lose a race
  // that it had won. So until it is released, timers wait, and its result counts as of `time`.
  void Hold(uint32_t call, Millis time) { holds_[call] = time; }
  // Gives the time that its result counts as of.
  Millis Release(uint32_t call, Millis now);

 private:
  // By time, and then in the order of their coming.
  using Queue = std::map<std::pair<Millis, uint64_t>, Item>;

  const Queue::value_type* Front(Queue& queue) const;
  std::optional<Item> First();
  bool IsStale(const Item& item) const;

  const Recorder& recorder_;
  // These wait while the script stands still in a synchronous call. Its own result is no such one.
  Queue results_;
  Queue others_;
  uint64_t added_ = 0;
  std::map<uint32_t, Millis> holds_;
};

}  // namespace runsdk::internal
