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
    // An attempt holds one of the runs. With Use::kStart, the runs have then not been absorbed.
    bool busy = false;
    std::shared_ptr<SessionState> state{};
  };
  enum class Use : uint8_t { kRead, kStart };

  explicit StoredSessions(Vault& vault) : vault_(vault) {}

  std::string IdOf(const SessionKey& key);
  // The run `resumed`, if given, is not absorbed: its attempt has no use for its own writes.
  Seen Load(const SessionKey& key, Use use, const std::string& resumed = "");
  // Gives each remembered write its result, if the write's run is still stored.
  void LoadResults(SessionState& state);
  // Reads the runs of the chain that ends in `run_id`. Throws SESSION_LOST if one has been removed.
  ScriptChain LoadChain(const std::string& run_id);
  // Saves the next Load from reading the journal of a run that has ended in this process.
  void Remember(const RunRow& run, ScriptRecord record);

  // Call Want before Transaction::Fetch, and Save after it. Save stores `seen.state`, or returns
  // false if the session has changed since Load. With Use::kStart it also returns false if an
  // attempt holds one of the runs, and it takes the lease from any attempt that has let it expire.
  static void Want(Transaction& transaction, const Seen& seen);
  bool Save(Transaction& transaction, const Seen& seen, Use use, bool dormant = false);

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
  std::optional<ScriptRecord> Recall(const RunRow& run);
  // Returns the journals of those of the runs that are stored, in the order of `ids`.
  ScriptChain ReadJournals(const sql::Texts& ids);

  Vault& vault_;
  std::mutex mutex_;
  // The keys are from StateOfJournal.
  std::map<std::string, ScriptRecord> remembered_;
};

}  // namespace runsdk::internal
