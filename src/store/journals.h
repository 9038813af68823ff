#pragma once

// A run's journal in the store is a sealed piece for each append.

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/journal.h"
#include "store/contents.h"

namespace runsdk::internal {

// Adds a piece to the run's journal, and updates `run`, which the caller stores. `bytes` is the
// size of the text before it was packed.
void AppendPiece(Vault& vault, Transaction& transaction, RunRow& run, const Packed& packed,
                 int64_t bytes);

// Selects the run if `access` allows it.
sql::Query RunIf(const std::string& run_id, const Access& access);

// Reads a journal in two steps, so that the slow one holds no connection.
class JournalReader {
 public:
  // Reads nothing unless the query `run` selects a run, so that a refusal costs little.
  void Ask(sql::Database& database, const std::string& run_id, int64_t first_piece,
           const sql::Query& run);

  // Call one of these, outside the transaction. `run` must have been read in that transaction.
  std::string Text(const Vault& vault, const RunRow& run);
  // For `events_after`, see Journal::Parse.
  Journal Parse(const Vault& vault, const RunRow& run, std::optional<int64_t> events_after = {});

 private:
  int64_t first_piece_ = 0;
  std::vector<PieceRow> pieces_;
  Unpacker contents_;
};

// Returns the header of each run, or why it cannot be read.
std::vector<Result<Header>> ReadHeaders(Vault& vault, const std::vector<RunRow>& runs);

// Identifies the state of a stored run's journal.
std::string StateOfJournal(const RunRow& run);

// The journal of a paused run, kept in memory so that the next use need not read it.
struct KeptJournal {
  std::mutex mutex;
  // The StateOfJournal that `journal` has.
  std::string state;
  // Not set once an attempt has taken it.
  std::optional<Journal> journal;
};

}  // namespace runsdk::internal
