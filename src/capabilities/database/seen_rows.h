#pragma once

// Keeps a run from overwriting rows that another run has changed since it read them. The run's
// notes hold each read with hashes of its rows, and a write repeats the reads that concern it.

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "capabilities/database/execution.h"

namespace runsdk::internal::db {

// Serves one call.
class SeenRows {
 public:
  using Executor = std::function<Executed(const Work&, const Head&)>;

  // `prefix` starts the keys of the notes. `execute` throws like Execute.
  SeenRows(Call& call, const Work& work, std::string prefix, Executor execute);

  // For each try of the call, which has given `executed` on `head`. Returns the SQL of an outdated
  // read of a table that the call overwrites, or "". Throws HeadOutdated.
  std::string FindOutdatedRead(const Head& head, const Executed& executed);
  // For the try that counts. Notes its reads, and takes the rows that it changed out of the others.
  void Note(const Head& head, const Executed& executed);

 private:
  struct Read {
    Statement statement{};
    bool first_row_only = false;
    std::vector<std::string> tables{};
    // Sorted.
    std::vector<std::string> hashes{};
    // The Origin at which the hashes were last known to be right. Absent if they are outdated.
    std::optional<std::string> origin{};
  };

  // The token of the latest state that only this run's own writes separate from `head`.
  std::string Origin(const Head& head) const;
  // Returns those of the read's hashes that it still gives on `head`.
  std::vector<std::string> Remaining(const Read& read, const Head& head) const;
  void AddReadsOfCall(const Head& head, const Executed& executed);

  Call& call_;
  const Work& work_;
  std::string prefix_;
  Executor execute_;
  // [the token of the run's last write, its Origin, the reads that were repeated after writes]
  Value last_write_;
  // The reads that this call concerns, by the keys of their notes.
  std::map<std::string, Read> reads_;
};

}  // namespace runsdk::internal::db
