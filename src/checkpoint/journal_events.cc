#include "checkpoint/journal_events.h"

#include <algorithm>
#include <type_traits>

namespace runsdk::internal {
namespace {

template <class Entry, class... Kinds>
constexpr bool kIsOneOf = (std::is_same_v<Entry, Kinds> || ...);

}  // namespace

void JournalEvents::Note(const entry::Any& entry, const Ledger& ledger, int64_t position) {
  const auto add = [&](Event::Kind kind, const auto& fill) {
    ++last_;
    if (!after_ || last_ <= *after_) return;
    kept_.push_back({.position = position,
                     .event = {.number = last_, .kind = kind, .run_id = ledger.header().run_id}});
    fill(kept_.back().event);
  };
  const auto add_log = [&](const LogLine& line) {
    add(Event::Kind::kLog,
        [&](Event& event) { event.log = {.level = line.level, .text = ledger.Scrub(line.text)}; });
  };
  const auto note = [&]<class Entry>(const Entry& one) {
    if constexpr (kIsOneOf<Entry, entry::Attempt>) {
      last_ = std::max(last_, one.events_after.value_or(0));
    } else if constexpr (kIsOneOf<Entry, entry::Logged>) {
      add_log(one.line);
    } else if constexpr (kIsOneOf<Entry, entry::Turn, entry::Failed>) {
      std::ranges::for_each(one.logs, add_log);
    } else if constexpr (kIsOneOf<Entry, entry::Intent, entry::Finished, entry::Dropped>) {
      add(Event::Kind::kCall, [&](Event& event) { event.call = ledger.RecordOf(one.call); });
    } else if constexpr (kIsOneOf<Entry, entry::Progressed>) {
      add(Event::Kind::kProgress, [&](Event& event) {
        event.call = ledger.RecordOf(one.call);
        event.call.args = Value::Array();
        event.progress = one.progress;
      });
    } else if constexpr (kIsOneOf<Entry, entry::Forked>) {
      // The earlier events belong to the run that this one was forked from.
      kept_.clear();
      last_ = 0;
      request_changes_ = 0;
    }
  };
  std::visit(note, entry);
  for (; request_changes_ < ledger.request_changes().size(); ++request_changes_) {
    const auto& standing = ledger.requests().at(ledger.request_changes()[request_changes_]);
    if (standing.open)
      add(Event::Kind::kRequest, [&](Event& event) { event.request = standing.Shown(); });
  }
}

}  // namespace runsdk::internal
