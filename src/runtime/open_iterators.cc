#include "runtime/open_iterators.h"

#include <algorithm>
#include <utility>

namespace runsdk::internal {

void OpenIterators::Add(Entry entry) {
  static constexpr size_t kMaxOpen = 256;
  entries_.remove_if([&](const Entry& old) { return old.key == entry.key; });
  entries_.push_back(std::move(entry));
  if (entries_.size() <= kMaxOpen) return;
  const auto read = std::ranges::find_if(entries_, &Entry::reads);
  entries_.erase(read != entries_.end() ? read : entries_.begin());
}

const OpenIterators::Entry* OpenIterators::Find(const std::string& key, int64_t position) const {
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  return found != entries_.end() && found->iteration->position() == position ? &*found : nullptr;
}

OpenIterators::Entry OpenIterators::Take(const std::string& key, int64_t position) {
  const Entry* found = Find(key, position);
  if (found == nullptr) return {};
  Entry entry = *found;
  entries_.remove_if([&](const Entry& one) { return one.key == key; });
  return entry;
}

void OpenIterators::CloseReads() {
  entries_.remove_if([](const Entry& entry) { return entry.reads; });
}

void PausedIterators::Keep(const std::string& run_id, OpenIterators iterators) {
  static constexpr size_t kMaxRuns = 1000;
  if (iterators.empty()) return;
  Take(run_id);
  if (runs_.size() == kMaxRuns) Take(std::string(runs_.front().id));
  Run& run = runs_.emplace_back(run_id, std::move(iterators));
  by_id_[run_id] = std::prev(runs_.end());
  run.timer.emplace(loop_, [this, &run] { OnTimer(run); }).Start(read_ms_);
}

OpenIterators PausedIterators::Take(const std::string& run_id) {
  const auto found = by_id_.extract(run_id);
  if (!found) return {};
  OpenIterators iterators = std::move(found.mapped()->iterators);
  runs_.erase(found.mapped());
  return iterators;
}

void PausedIterators::OnTimer(Run& run) {
  static constexpr Millis kWriteMs = Millis{24} * 3600 * 1000;
  run.iterators.CloseReads();
  if (run.has_closed_reads || run.iterators.empty()) {
    Take(std::string(run.id));
    return;
  }
  run.has_closed_reads = true;
  run.timer.value().Start(std::max<Millis>(kWriteMs - read_ms_, 0));
}

}  // namespace runsdk::internal
