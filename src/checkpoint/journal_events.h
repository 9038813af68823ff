#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "checkpoint/ledger.h"

namespace runsdk::internal {

// The events that the entries of a journal stand for. A live run and a loaded one go through the
// same Note, so an event has one number wherever it is heard of.
class JournalEvents {
 public:
  struct Item {
    // Where in the journal its entry ends.
    int64_t position = 0;
    Event event{};
  };

  // Until this is called, events are only counted.
  void KeepAfter(int64_t number) { after_ = number; }
  std::deque<Item>& kept() { return kept_; }

  // `ledger` has taken in the entry.
  void Note(const entry::Any& entry, const Ledger& ledger, int64_t position);

 private:
  int64_t last_ = 0;
  size_t request_changes_ = 0;
  std::optional<int64_t> after_;
  std::deque<Item> kept_;
};

}  // namespace runsdk::internal
