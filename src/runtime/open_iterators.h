#pragma once

// Keeps the iterators of runs open between their batches. Use these classes only on the loop.

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/model/records.h"
#include "base/os/loop.h"
#include "hostfns/iteration.h"

namespace runsdk::internal {

// The open iterators of one run. An iterator that is dropped from here is closed.
class OpenIterators {
 public:
  struct Entry {
    // The idempotency key of the call that started the iterator.
    std::string key;
    std::shared_ptr<Iteration> iteration;
    bool reads = false;
    // The hash of the policy that last judged it.
    std::string policy;
    // A read that has started again may come to its questions only in a later batch.
    std::vector<Answered> answers{};
  };

  // Past 256 iterators, the least recently used is closed, and a read before any write.
  void Add(Entry entry);
  // Returns null unless the iterator has given exactly `position` items. A continuation can be
  // resumed twice, and each copy must see every item.
  const Entry* Find(const std::string& key, int64_t position) const;
  // The result has no iteration if Find finds none.
  Entry Take(const std::string& key, int64_t position);
  void CloseReads();
  bool empty() const { return entries_.empty(); }

 private:
  // The least recently used comes first.
  std::list<Entry> entries_;
};

// The open iterators of runs that wait to be resumed. A read can be started again, so it is closed
// after `read_ms`. A write is kept for a day. Past 1,000 runs, those of the oldest run are closed.
class PausedIterators {
 public:
  PausedIterators(Loop& loop, Millis read_ms) : loop_(loop), read_ms_(read_ms) {}

  void Keep(const std::string& run_id, OpenIterators iterators);
  OpenIterators Take(const std::string& run_id);

 private:
  struct Run {
    std::string id;
    OpenIterators iterators;
    std::optional<Timer> timer{};
    bool has_closed_reads = false;
  };

  void OnTimer(Run& run);

  Loop& loop_;
  Millis read_ms_;
  // The oldest comes first.
  std::list<Run> runs_;
  std::map<std::string, std::list<Run>::iterator> by_id_;
};

}  // namespace runsdk::internal
