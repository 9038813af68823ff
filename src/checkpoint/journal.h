#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/entries.h"
#include "checkpoint/journal_events.h"
#include "checkpoint/ledger.h"

namespace runsdk::internal {

// The authoritative record of a run: a header and then entries, one to a line, and the Ledger that
// is computed from them.
class Journal {
 public:
  // If `keep_text` is false, only the size is tracked. That suits a run that cannot pause.
  Journal(Header header, bool keep_text);

  // Throws UNSUPPORTED_FORMAT if the text has a later format, or is not a journal. If
  // `events_after` is set, journal_events() keeps the events with higher numbers.
  static Journal Parse(std::string text, std::optional<int64_t> events_after = std::nullopt);
  // Applies the text that another process has appended. Throws UNSUPPORTED_FORMAT.
  void Extend(std::string_view text);

  // Adds `attempt` just before the next entry, so an attempt that does nothing leaves no trace.
  void BeginLazily(entry::Attempt attempt) { attempt_ = std::move(attempt); }
  // Adds the entry given to BeginLazily now, if it is still pending.
  void Begin();
  bool begun() const { return begun_; }

  void Add(const entry::Any& entry);
  // Makes the journal of an attempt that has ended as it would be if it had been parsed.
  void EndAttempt();

  // Returns the journal of a new run that is a copy of this run at its `pause`th pause, or by
  // default at the current pause. Throws CANNOT_FORK.
  Journal Fork(std::optional<int64_t> pause, const std::string& run_id, Millis now) const;

  const Ledger& ledger() const { return ledger_; }
  JournalEvents& journal_events() { return journal_events_; }
  const std::string& text() const { return text_; }
  int64_t size() const { return size_; }
  // Identifies this exact state of this run.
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

// The runs that a run of a session follows, oldest first.
using ScriptChain = std::vector<std::shared_ptr<const Journal>>;

}  // namespace runsdk::internal
