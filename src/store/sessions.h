#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/session_state.h"
#include "store/journals.h"

namespace runsdk::internal {

// Thrown for a run that cannot be resumed yet, because another script of its session is running.
class SessionBusy : public Error {
 public:
  SessionBusy() : Error(code::kRunBusy, "another script of the run's session is running") {}
};

// Keeps sessions in the store. A run's row names its session until the session has absorbed the
// run's end, so a session is its own row together with the runs that name it.
class StoredSessions {
 public:
  // A session as one read saw it, with its runs absorbed.
  struct Seen {
    std::string id{};
    // Not set if the session has no row yet.
    std::optional<int64_t> stamp{};
    std::vector<RunRow> runs{};
    // An attempt holds one of the runs. With Use::kRun, the runs have then not been absorbed.
    bool busy = false;
    std::shared_ptr<SessionState> state{};
  };
  // With kRun, the caller is about to start or resume one of the session's scripts.
  enum class Use : uint8_t { kRead, kRun };

  explicit StoredSessions(Vault& vault) : vault_(vault) {}

  std::string IdOf(const SessionKey& key);
  // The run `resumed`, if given, is left out: its attempt has no use for its own writes.
  Seen Load(const SessionKey& key, Use use, const std::string& resumed = "");
  // Gives each remembered write its result, if the write's run is still stored.
  void LoadResults(SessionState& state);
  // Reads the runs of the chain that ends in `run_id`. Throws SESSION_LOST if one has been removed.
  ScriptChain LoadChain(const std::string& run_id);
  // Saves the next Load from reading the journal of a run that has ended in this process.
  void Remember(const RunRow& run, ScriptRecord record);

  // Call Want before Transaction::Fetch, and the next two after it.
  static void Want(Transaction& transaction, const Seen& seen);
  // Makes sure that no other script of the session runs, and that `seen` is still true. It takes
  // the lease from any attempt that has let it expire. Returns false if the session must be read
  // again.
  bool TakeTurn(Transaction& transaction, const Seen& seen);
  // Stores `seen.state`, and lets go of the runs whose ends it has absorbed.
  void Save(Transaction& transaction, const Seen& seen, bool dormant = false);

  // These three return whether the session existed.
  bool Reset(const SessionKey& key);
  bool Remove(const SessionKey& key);
  // Makes the session let go of a run that is about to be erased, except for its labels.
  bool Forget(const Header& run);
  // Drops the variables of a session whose last activity was no later than `idle_since`, so that
  // its runs can be removed. The session itself goes too, unless it has labels or writes.
  void Expire(const SessionRow& row, Millis idle_since);

  std::vector<SessionSummary> List(const std::string& application, const SessionQuery& query);

 private:
  // `change` may return false to leave the session as it is.
  bool Update(const SessionKey& key, const std::function<bool(Seen&)>& change, bool dormant);
  SessionState Open(const SessionRow& row) const;
  void AbsorbRuns(Seen& seen);
  std::optional<ScriptRecord> Recall(const RunRow& run);
  // Returns the journals of those of the runs that are stored, in the order of `ids`.
  ScriptChain ReadJournals(const sql::Texts& ids);

  Vault& vault_;
  std::mutex mutex_;
  // The keys are from StateOfJournal.
  std::map<std::string, ScriptRecord> remembered_;
};

}  // namespace runsdk::internal
