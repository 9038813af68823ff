#include "store/runs.h"

#include <utility>

#include "store/owners.h"
#include "store/run_lists.h"

namespace runsdk::internal {
namespace {

Error Busy(const std::string& run_id) {
  return {code::kRunBusy,
          "the run " + run_id + " is running now; try again when it has paused or ended"};
}

std::string NameOfKey(const Header& header, const std::string& idempotency_key) {
  return Digest({header.application, header.scope, idempotency_key});
}

sql::Query WithKeyOf(const Header& header, const std::string& idempotency_key) {
  return {
      .text =
          "WHERE application = ? AND scope = ? AND idempotency_key = ? AND idempotency_key != ''",
      .parameters = {header.application, header.scope, idempotency_key}};
}

}  // namespace

JobFor<StoredRuns::Created> StoredRuns::Create(const std::shared_ptr<const Journal>& journal,
                                               const std::string& idempotency_key,
                                               const std::optional<StoredSessions::Seen>& session) {
  const Header& header = journal->ledger().header();
  const auto packed = std::make_shared<Packed>();
  Job job{.mode = sql::Mode::kWrite, .scope = header.scope, .bytes = journal->size()};
  job.prepare = [this, journal, packed, &header] {
    *packed = Pack(vault_, header.scope, journal->text());
  };
  if (!idempotency_key.empty()) job.shares = NameOfKey(header, idempotency_key);
  if (session) job.shares += session->id;
  job.want = [journal, &header, idempotency_key, session](Transaction& transaction) {
    if (session) StoredSessions::Want(transaction, *session);
    if (idempotency_key.empty()) return;
    transaction.Lock(LockKind::kIdempotencyKey, NameOfKey(header, idempotency_key));
    transaction.Want<RunRow>(WithKeyOf(header, idempotency_key));
  };
  return {std::move(job),
          [this, journal, packed, &header, idempotency_key,
           session](Transaction& transaction) -> Created {
            RunRow run = RowOf(journal->ledger(), header.started_at);
            run.idempotency_key = idempotency_key;
            if (!idempotency_key.empty()) {
              transaction.RequireLock(LockKind::kIdempotencyKey,
                                      NameOfKey(header, idempotency_key));
              const auto& twins = transaction.Select<RunRow>(WithKeyOf(header, idempotency_key));
              if (!twins.empty()) return twins[0].id;
              // Select does not see the run of an earlier job in this transaction.
              for (const RunRow* other : transaction.Changed<RunRow>()) {
                if (other->idempotency_key == idempotency_key && other->scope == run.scope &&
                    other->application == run.application)
                  return other->id;
              }
            }
            if (session) {
              if (!sessions_.TakeTurn(transaction, *session)) return std::monostate();
              sessions_.Save(transaction, *session);
              run.session = session->id;
            }
            AppendPiece(vault_, transaction, run, *packed, journal->size());
            return Take(transaction, std::move(run));
          }};
}

StoredRuns::Claim StoredRuns::Join(const std::string& run_id,
                                   const std::optional<std::string>& principal,
                                   const Admit& admit) {
  late_results_.Record(run_id);
  const RunRow run = RequireRun(vault_.store().Find<RunRow>(run_id), run_id, {});
  if (principal && ReadHeaders(vault_, {run}).front().value().principal != principal)
    throw Error(code::kInvalidOption, "the idempotency key is that of another principal's run");
  try {
    if (run.lease_until <= vault_.Now()) {
      if (run.state == RunState::kRunning) return Acquire(run_id, {}, {}, admit);
      return reads_.Describe(run_id, {}).outcome;
    }
  } catch (const Error& error) {
    if (error.code() != code::kRunBusy) throw;
  }
  return Outcome{.status = Status::kRunning, .run_id = run_id};
}

StoredRuns::Claim StoredRuns::Acquire(const std::string& run_id, const Access& access,
                                      const std::vector<Decision>& decisions, const Admit& admit,
                                      std::shared_ptr<KeptJournal> kept) {
  static constexpr int kMostReads = 5;
  late_results_.Record(run_id);
  if (!kept) kept = LoadUnheld(run_id, access);
  const StoredDecisions::Batch batch = decisions_.Prepare(decisions, access, run_id);
  for (int reads = 0; reads < kMostReads; ++reads) {
    if (std::optional<Claim> claim = TryToAcquire(run_id, batch, admit, *kept))
      return std::move(*claim);
    kept = LoadUnheld(run_id, access);
  }
  throw Busy(run_id);
}

std::shared_ptr<KeptJournal> StoredRuns::LoadUnheld(const std::string& run_id,
                                                    const Access& access) {
  std::optional<RunRow> found;
  JournalReader reader;
  const Millis now = vault_.Now();
  vault_.store().Read([&](sql::Database& database) {
    sql::Ask(database, sql::ById(run_id), found);
    reader.Ask(database, run_id, 0, RunIf(run_id, access).Add(" AND lease_until <= ?", {now}));
  });
  const RunRow run = RequireRun(std::move(found), run_id, access);
  if (run.lease_until > now) throw Busy(run_id);
  auto kept = std::make_shared<KeptJournal>();
  kept->state = StateOfJournal(run);
  kept->journal = reader.Parse(vault_, run);
  return kept;
}

// A run that is to be cancelled makes no call, so it need not wait for its session.
std::optional<StoredSessions::Seen> StoredRuns::LoadSession(const KeptJournal& kept) {
  if (!kept.journal) return std::nullopt;
  const Ledger& ledger = kept.journal->ledger();
  const Header& header = ledger.header();
  if (!header.session || ledger.ended() || !ledger.forked_from().empty()) return std::nullopt;
  const std::optional<RunRow> run = vault_.store().Find<RunRow>(header.run_id);
  if (!run || run->cancel_requested) return std::nullopt;
  if (run->lease_until > vault_.Now()) throw Busy(header.run_id);
  StoredSessions::Seen session =
      sessions_.Load(SessionOf(header), StoredSessions::Use::kRun, header.run_id);
  if (session.busy) throw SessionBusy();
  if (header.session->on_repeat == OnRepeat::kReuse) sessions_.LoadResults(*session.state);
  return session;
}

// Returns nullopt, having changed nothing, if `kept` is not the run's current journal.
std::optional<StoredRuns::Claim> StoredRuns::TryToAcquire(const std::string& run_id,
                                                          const StoredDecisions::Batch& batch,
                                                          const Admit& admit, KeptJournal& kept) {
  const std::scoped_lock lock(kept.mutex);
  const sql::Query open = StoredRequests::OpenIn(run_id, batch.decisions.empty());
  const std::optional<StoredSessions::Seen> session = LoadSession(kept);
  std::optional<Lease> lease;
  Inbox inbox;
  // This write need not be durable: if a decision is lost here, nothing has acted on it, and its
  // Resume never returned.
  const bool is_current = vault_.Write(false, [&](Transaction& transaction) {
    transaction.Want<RunRow>(run_id);
    StoredDecisions::Want(transaction, batch);
    StoredAppends::WantInbox(transaction, run_id, open);
    if (session) StoredSessions::Want(transaction, *session);
    transaction.Fetch();
    RunRow run = RequireRun(transaction.Get<RunRow>(run_id), run_id, batch.access);
    if (run.lease_until > vault_.Now()) throw Busy(run_id);
    if (!kept.journal || kept.state != StateOfJournal(run)) return false;
    if (session && !sessions_.TakeTurn(transaction, *session)) throw SessionBusy();
    admit(kept.journal->ledger());
    decisions_.Record(transaction, batch);
    if (kept.journal->ledger().ended()) return true;
    run = transaction.Get<RunRow>(run_id).value();
    inbox = appends_.InboxOf(transaction, run, open);
    lease = Take(transaction, std::move(run));
    return true;
  });
  if (!is_current) return std::nullopt;
  if (kept.journal.value().ledger().ended()) return kept.journal.value().ToOutcome();
  return Held{.journal = std::exchange(kept.journal, std::nullopt).value(),
              .lease = std::move(lease),
              .inbox = std::move(inbox),
              .session = session ? session->state : nullptr};
}

std::optional<StoredRuns::Claim> StoredRuns::AcquireToCancel(const std::string& run_id,
                                                             const Access& access) try {
  late_results_.Record(run_id);
  const RunRow seen = RequireRun(vault_.store().Find<RunRow>(run_id), run_id, access);
  if (!seen.cancel_requested && !seen.ended_at) {
    // A runtime that lacks the run's key may not cancel it.
    ReadHeaders(vault_, {seen}).front().value();
    vault_.Write(true, [&](Transaction& transaction) {
      transaction.Want<RunRow>(run_id);
      transaction.Fetch();
      RunRow run = RequireRun(transaction.Get<RunRow>(run_id), run_id, access);
      if (run.ended_at) return;
      RequestCancel(transaction, run);
      // If this process dies before it has acquired the run, a worker ends the run.
      if (run.state == RunState::kPaused) run.due_at = vault_.Now() + lease_ms_;
      transaction.Put(std::move(run));
    });
  }
  if (seen.lease_until > vault_.Now()) return std::nullopt;
  return Acquire(run_id, access, {}, [](const Ledger&) {});
} catch (const Error& error) {
  if (error.code() != code::kRunBusy) throw;
  return std::nullopt;
}

void StoredRuns::RequestCancel(Transaction& transaction, RunRow& run) {
  run.cancel_requested = true;
  for (sql::Query& statement : StoredRequests::WithdrawalsIn({run.id}, transaction.began()))
    transaction.Change(std::move(statement));
  transaction.Announce();
}

Outcome StoredRuns::Fork(const std::string& run_id, const ForkOptions& options) {
  const Millis now = vault_.Now();
  const Journal fork =
      reads_.Read(run_id, {.scope = options.scope}).Fork(options.pause, NewRunId(), now);
  const Ledger& ledger = fork.ledger();
  const Header& header = ledger.header();
  const Packed packed = Pack(vault_, header.scope, fork.text());
  vault_.Write(true, [&](Transaction& transaction) {
    transaction.Want<RunRow>(run_id);
    for (const std::string& id : ledger.request_changes()) transaction.Want<RequestRow>(id);
    transaction.Fetch();
    // A fork must not bring back a run that has been erased meanwhile.
    RequireRun(transaction.Get<RunRow>(run_id), run_id, {});
    RunRow run = RowOf(ledger, now);
    run.state = RunState::kPaused;
    run.turns = std::ssize(ledger.turns());
    AppendPiece(vault_, transaction, run, packed, fork.size());
    for (const std::string& id : ledger.request_changes())
      requests_.Put(transaction, run, ledger.requests().at(id), header.limits);
    schedule_.OnRelease(transaction, run, ledger.wake_at(), std::nullopt);
    transaction.Put(run);
    receipts_.Append(transaction, {.kind = Receipt::Kind::kFork,
                                   .time = now,
                                   .result = "forked",
                                   .run_id = run.id,
                                   .details = Value::Object({{"principal", header.principal},
                                                             {"scope", header.scope},
                                                             {"from", run_id},
                                                             {"pause", ledger.pauses()}})});
  });
  return fork.ToOutcome();
}

RunRow StoredRuns::RowOf(const Ledger& ledger, Millis started_at) {
  const Header& header = ledger.header();
  return {.id = header.run_id,
          .application = header.application,
          .scope = header.scope,
          .principal = HashOfPrincipal(vault_, header.principal),
          .started_at = started_at,
          .follows = header.session ? header.session->follows.run_id : "",
          .sealed_outline = SealOutline(vault_, header.run_id, ledger.ToOutline())};
}

Lease StoredRuns::FirstLease(const Ledger& ledger) {
  const auto run = std::make_shared<RunRow>(RowOf(ledger, ledger.header().started_at));
  return {.run_id = run->id, .fence = ++run->fence, .row = run};
}

Lease StoredRuns::Take(Transaction& transaction, RunRow run) {
  const bool taken_over = run.lease_until != 0;
  ++run.fence;
  run.state = RunState::kRunning;
  run.sealed_trouble.clear();
  run.due_at = run.lease_until = vault_.Now() + lease_ms_;
  transaction.Put(run);
  return {.run_id = run.id,
          .fence = run.fence,
          .taken_over = taken_over,
          .row = std::make_shared<RunRow>(run)};
}

}  // namespace runsdk::internal
