#include "store/sessions.h"

#include <algorithm>
#include <set>
#include <utility>

#include "store/owners.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMostRememberedRecords = 1000;

// The second condition lets the database use the partial index runs_by_session.
sql::Query RunsOfSession(const std::string& id) {
  return {.text = "WHERE session = ? AND session != '' ORDER BY place", .parameters = {id}};
}

bool HasSameRow(Transaction& transaction, const StoredSessions::Seen& seen) {
  const std::optional<SessionRow>& row = transaction.Get<SessionRow>(seen.id);
  return (row ? std::optional(row->stamp) : std::nullopt) == seen.stamp;
}

}  // namespace

std::string StoredSessions::IdOf(const SessionKey& key) {
  return vault_.NameOf({"session", key.application, key.scope, key.principal, key.name}, 16);
}

SessionState StoredSessions::Open(const SessionRow& row) const {
  return vault_.Unseal<SessionState>(ContextOf(Sealed::kSession, row.id), row.sealed);
}

StoredSessions::Seen StoredSessions::Load(const SessionKey& key, Use use,
                                          const std::string& resumed) {
  Seen seen{.id = IdOf(key)};
  std::optional<SessionRow> row;
  vault_.store().Read([&](sql::Database& database) {
    sql::Ask(database, sql::ById(seen.id), row);
    sql::Ask(database, RunsOfSession(seen.id), seen.runs);
  });
  if (row) seen.stamp = row->stamp;
  seen.state = std::make_shared<SessionState>(row ? Open(*row) : SessionState{.key = key});
  std::erase_if(seen.runs, [&](const RunRow& run) { return run.id == resumed; });
  const Millis now = vault_.Now();
  seen.busy =
      std::ranges::any_of(seen.runs, [&](const auto& run) { return run.lease_until > now; });
  if (!seen.busy || use == Use::kRead) AbsorbRuns(seen);
  return seen;
}

// A journal that has grown since the rows were read makes TakeTurn fail, and harms no reader.
void StoredSessions::AbsorbRuns(Seen& seen) {
  SessionState& state = *seen.state;
  std::vector<ScriptRecord> records;
  for (const RunRow& run : seen.runs) {
    int64_t& absorbed_tip = state.absorbed[run.id];
    if (absorbed_tip == run.tip) continue;
    absorbed_tip = run.tip;
    if (auto record = Recall(run)) {
      records.push_back(std::move(*record));
    } else if (const ScriptChain read = ReadJournals({run.id}); !read.empty()) {
      records.push_back(ScriptRecord::Of(*read[0]));
    }
  }
  // A resumed run can match the write of a run that started later, so the writes go in first.
  std::ranges::stable_partition(records, [](const auto& record) { return record.matched.empty(); });
  for (const ScriptRecord& record : records) state.Absorb(record);
}

ScriptChain StoredSessions::ReadJournals(const sql::Texts& ids) {
  std::vector<std::pair<std::optional<RunRow>, JournalReader>> runs(ids.size());
  vault_.store().Read([&](sql::Database& database) {
    for (size_t i = 0; i < ids.size(); ++i) {
      sql::Ask(database, sql::ById(ids[i]), runs[i].first);
      runs[i].second.Ask(database, ids[i], 0, sql::ById(ids[i]));
    }
  });
  ScriptChain journals;
  for (auto& [run, reader] : runs) {
    if (run) journals.push_back(std::make_shared<const Journal>(reader.Parse(vault_, *run)));
  }
  return journals;
}

void StoredSessions::LoadResults(SessionState& state) {
  std::map<std::string, std::vector<RememberedWrite*>> by_run;
  for (RememberedWrite& write : state.writes) {
    if (write.state == SessionWrite::State::kDone && !write.used && !write.result)
      by_run[write.run_id].push_back(&write);
  }
  for (const auto& [run_id, writes] : by_run) {
    for (const auto& journal : ReadJournals({run_id})) {
      for (RememberedWrite* write : writes)
        write->result = RecordedResult::Of(journal->ledger(), write->call);
    }
  }
}

ScriptChain StoredSessions::LoadChain(const std::string& run_id) {
  std::map<std::string, std::string> before;
  vault_.store().Read([&](sql::Database& database) {
    database.Ask(
        "WITH RECURSIVE chain (id, follows) AS (SELECT id, follows FROM runs WHERE id = ? UNION "
        "SELECT runs.id, runs.follows FROM runs JOIN chain ON runs.id = chain.follows) "
        "SELECT id, follows FROM chain",
        {run_id}, [&](const sql::Row& row) { before[row.Bytes(0)] = row.Bytes(1); });
  });
  sql::Texts ids;
  for (auto run = before.extract(run_id); run; run = before.extract(run.mapped()))
    ids.push_back(run.key());
  std::ranges::reverse(ids);
  ScriptChain chain = ReadJournals(ids);

  // The rows only say where to look. The sealed headers say what the chain is.
  std::string last;
  for (const auto& journal : chain) {
    const Header& header = journal->ledger().header();
    if (!header.session || header.session->follows.run_id != last) break;
    last = header.run_id;
  }
  if (last != run_id)
    throw Error(code::kSessionLost, "one of its earlier scripts has been removed from the store");
  return chain;
}

void StoredSessions::Remember(const RunRow& run, ScriptRecord record) {
  const std::scoped_lock lock(mutex_);
  if (remembered_.size() >= kMostRememberedRecords) remembered_.erase(remembered_.begin());
  remembered_[StateOfJournal(run)] = std::move(record);
}

std::optional<ScriptRecord> StoredSessions::Recall(const RunRow& run) {
  const std::scoped_lock lock(mutex_);
  auto found = remembered_.extract(StateOfJournal(run));
  return found ? std::optional(std::move(found.mapped())) : std::nullopt;
}

void StoredSessions::Want(Transaction& transaction, const Seen& seen) {
  for (const RunRow& run : seen.runs) transaction.Want<RunRow>(run.id);
  transaction.Want<SessionRow>(seen.id);
}

bool StoredSessions::TakeTurn(Transaction& transaction, const Seen& seen) {
  const auto is_idle = [&](const RunRow& absorbed) {
    const std::optional<RunRow>& run = transaction.Get<RunRow>(absorbed.id);
    return run && run->tip == absorbed.tip && run->lease_until <= vault_.Now();
  };
  if (!HasSameRow(transaction, seen) || !std::ranges::all_of(seen.runs, is_idle)) return false;
  for (const RunRow& absorbed : seen.runs) {
    RunRow run = transaction.Get<RunRow>(absorbed.id).value();
    if (run.lease_until == 0) continue;
    ++run.fence;
    transaction.Put(std::move(run));
  }
  return true;
}

void StoredSessions::Save(Transaction& transaction, const Seen& seen, bool dormant) {
  SessionState state = *seen.state;
  state.absorbed.clear();
  for (const RunRow& absorbed : seen.runs) {
    std::optional<RunRow> run = transaction.Get<RunRow>(absorbed.id);
    if (run && absorbed.ended_at) {
      run->session.clear();
      transaction.Put(std::move(*run));
    } else if (run) {
      state.absorbed[absorbed.id] = absorbed.tip;
    }
  }
  dormant = dormant && state.absorbed.empty();
  if (dormant && state.labels.empty() && state.writes.empty())
    return transaction.Delete<SessionRow>(seen.id);
  transaction.Put(SessionRow{.id = seen.id,
                             .application = state.key.application,
                             .scope = state.key.scope,
                             .principal = HashOfPrincipal(vault_, state.key.principal),
                             .head = state.chain.run_id,
                             .used_at = state.used_at,
                             .dormant = dormant,
                             .stamp = RandomStamp(),
                             .sealed = vault_.Seal(ContextOf(Sealed::kSession, seen.id), state)});
}

bool StoredSessions::Update(const SessionKey& key, const std::function<bool(Seen&)>& change,
                            bool dormant) {
  for (;;) {
    Seen seen = Load(key, Use::kRead);
    if (!seen.stamp) return false;
    if (!change(seen)) return true;
    const bool saved = vault_.Write(true, [&](Transaction& transaction) {
      Want(transaction, seen);
      transaction.Fetch();
      if (!HasSameRow(transaction, seen)) return false;
      Save(transaction, seen, dormant);
      return true;
    });
    if (saved) return true;
  }
}

bool StoredSessions::Reset(const SessionKey& key) {
  const auto reset = [](Seen& seen) {
    seen.state->DropVariables();
    return true;
  };
  return Update(key, reset, /*dormant=*/false);
}

bool StoredSessions::Forget(const Header& run) {
  const auto forget = [&](Seen& seen) {
    SessionState& state = *seen.state;
    std::erase_if(state.writes, [&](const auto& write) { return write.run_id == run.run_id; });
    if (run.session.value().script >= state.first_script) state.DropVariables();
    return true;
  };
  return Update(SessionOf(run), forget, /*dormant=*/false);
}

// A session whose last script is paused is waiting, and not idle.
void StoredSessions::Expire(const SessionRow& row, Millis idle_since) {
  const auto expire = [&](Seen& seen) {
    if (seen.state->active_at > idle_since || !seen.state->latest.empty()) return false;
    seen.state->Expire();
    return true;
  };
  Update(Open(row).key, expire, /*dormant=*/true);
}

bool StoredSessions::Remove(const SessionKey& key) {
  const std::string id = IdOf(key);
  const std::vector<RunRow> runs = vault_.store().Select<RunRow>(RunsOfSession(id));
  return vault_.Write(true, [&](Transaction& transaction) {
    Want(transaction, {.id = id, .runs = runs});
    transaction.Fetch();
    for (const RunRow& seen : runs) {
      std::optional<RunRow> run = transaction.Get<RunRow>(seen.id);
      if (!run) continue;
      run->session.clear();
      transaction.Put(std::move(*run));
    }
    const bool existed = transaction.Get<SessionRow>(id).has_value();
    transaction.Delete<SessionRow>(id);
    return existed;
  });
}

std::vector<SessionSummary> StoredSessions::List(const std::string& application,
                                                 const SessionQuery& query) {
  sql::Query which{.text = "WHERE application = ? AND id > ?",
                   .parameters = {application, query.after}};
  if (query.name) {
    which.Add(" AND id = ?", {IdOf({.application = application,
                                    .scope = query.scope.value_or(""),
                                    .principal = query.principal.value_or(""),
                                    .name = *query.name})});
  }
  which.AndEqual("scope", query.scope);
  if (query.principal) which.Add(" AND principal = ?", {HashOfPrincipal(vault_, *query.principal)});
  std::vector<SessionSummary> sessions;
  for (const SessionRow& row :
       vault_.store().Select<SessionRow>(which.Add(" ORDER BY id").Limit(query.limit)))
    sessions.push_back(Open(row).Summary(row.id));
  return sessions;
}

}  // namespace runsdk::internal
