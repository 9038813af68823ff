#pragma once

#include <cstddef>
#include <cstdint>

#include "checkpoint/journal.h"
#include "machine/actions.h"

namespace runsdk::internal {

// A journal, and how much of it the store has. Entries that nothing waits for ride along with the
// next append, so a run of reads costs no commit for each.
class Recorder {
 public:
  // The store has all of `journal` so far.
  Recorder(Journal journal, bool stored);

  Journal& journal() { return journal_; }
  const Journal& journal() const { return journal_; }
  const Ledger& ledger() const { return journal_.ledger(); }

  // The failure of a run whose journal, with `bytes` more, would be past its limit.
  std::optional<Failure> CheckRoom(int64_t bytes) const;

  // These go to the store with the last entry, or not at all.
  void Vouch(Receipt receipt, std::optional<Clearance> clearance = std::nullopt);
  // Drops the clearance that the store has refused, and its receipt.
  void Retract(const Attachment& refused);

  // Asks that everything so far be made durable. Gives the position to wait for.
  int64_t Demand() { return demanded_ = journal_.size(); }
  bool IsDurable(int64_t position) const { return !stored_ || position <= durable_; }

  bool has_demand() const { return !IsDurable(demanded_); }
  bool appending() const { return appending_; }
  bool all_saved() const { return IsSaved(journal_.size()); }
  bool IsSaved(int64_t position) const { return !stored_ || position <= saved_.bytes; }

  Append BeginAppend(bool release);
  // After a failure, the next append carries the same entries again.
  void EndAppend(bool succeeded);

 private:
  struct Mark {
    int64_t bytes = 0;
    size_t request_changes = 0;
  };

  Mark head() const {
    return {.bytes = journal_.size(), .request_changes = ledger().request_changes().size()};
  }

  Journal journal_;
  bool stored_;
  std::vector<Attachment> attachments_;
  Mark saved_;
  Mark saving_;
  int64_t durable_;
  int64_t demanded_ = 0;
  bool appending_ = false;
  bool appending_durably_ = false;
};

}  // namespace runsdk::internal
