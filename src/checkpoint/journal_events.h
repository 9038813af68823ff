#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "checkpoint/ledger.h"

namespace runsdk::internal {

// Derives a run's events from its journal entries. Live and loaded runs both go through Note, so an
// event has the same number in every process.
class JournalEvents {
 public:
  struct Item {
    // The journal offset at which the event's entry ends.
    int64_t position = 0;
    Event event{};
  };

  // Keeps the events with numbers above `number`. Until this is called, events are only counted.
  void KeepAfter(int64_t number) { after_ = number; }
  void KeepNone() {
    after_.reset();
    kept_.clear();
  }
  std::deque<Item>& kept() { return kept_; }

  // `entry` must already have been applied to `ledger`.
  void Note(const entry::Any& entry, const Ledger& ledger, int64_t position);

 private:
  int64_t last_ = 0;
  size_t request_changes_ = 0;
  std::optional<int64_t> after_;
  std::deque<Item> kept_;
};

}  // namespace runsdk::internal
