#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/entries.h"
#include "checkpoint/journal_events.h"
#include "checkpoint/ledger.h"

namespace runsdk::internal {

// The truth about a run: a header and entries, one to a line, and the ledger that they add up to.
class Journal {
 public:
  // Without `keep_text` the lines are only counted, for a run that can never pause.
  Journal(Header header, bool keep_text);

  // Throws UNSUPPORTED_FORMAT if the text is of a later format, or is no journal. Its
  // JournalEvents keeps the events after `events_after`, if that is set.
  static Journal Parse(std::string text, std::optional<int64_t> events_after = std::nullopt);
  // Takes in what another process has appended since. Throws likewise.
  void Extend(std::string_view text);

  // Adds `attempt` before the next entry. An attempt in which nothing happens leaves no trace.
  void BeginLazily(entry::Attempt attempt) { attempt_ = std::move(attempt); }
  // Adds that entry now, if it is still to come.
  void Begin();
  bool begun() const { return begun_; }

  void Add(const entry::Any& entry);

  // That of a new run which stands where this one paused: for the `pause`th time, or else now.
  // Throws CANNOT_FORK.
  Journal Fork(std::optional<int64_t> pause, const std::string& run_id, Millis now) const;

  const Ledger& ledger() const { return ledger_; }
  JournalEvents& journal_events() { return journal_events_; }
  const std::string& text() const { return text_; }
  int64_t size() const { return size_; }
  // Names this exact state of this run.
  std::string Hash() const;

  Outcome ToOutcome() const;

 private:
  explicit Journal(Header header) : ledger_(std::move(header)) {}

  void ApplyLines(std::string_view lines);
  template <class Record>
  void WriteLine(std::string_view name, const Record& record);

  Ledger ledger_;
  JournalEvents journal_events_;
  std::string text_;
  int64_t size_ = 0;
  bool keep_text_ = true;
  std::optional<entry::Attempt> attempt_;
  bool begun_ = false;
};

}  // namespace runsdk::internal
