#include "runtime/stored_runs.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "approval/decisions.h"
#include "base/utf8.h"

namespace runsdk::internal {
namespace {

using Mode = Store::Mode;

// With its run's limits, so that a decision can be checked without reading the journal.
struct StoredRequest {
  Request request{};
  ResolvedLimits limits{};
};
RUNSDK_STRUCT(StoredRequest, request, limits)

std::string PieceContext(const std::string& run_id, int64_t number) {
  return "journal " + run_id + " " + std::to_string(number);
}
std::string RequestContext(const std::string& id) { return "request " + id; }
std::string DecisionContext(const std::string& id) { return "decision " + id; }

std::unique_ptr<Store> Open(const std::string& location) {
  if (location.find("://") != std::string::npos) {
    throw Error(code::kInvalidOption, "the store must be the path of a SQLite file, not a URL");
  }
  return OpenSqliteStore(std::filesystem::absolute(location));
}

Key KeyBeside(const std::string& location, Store& store) {
  bool has_runs = false;
  store.Transact(Mode::kRead, [&] { has_runs = store.HasRuns(); });
  // Beside the file itself, so that every link to it finds the same key.
  return LoadKeyFile(std::filesystem::canonical(location).string() + ".key", !has_runs);
}

Error Damaged(const std::string& what) {
  return {code::kInvalidStore, "the store is damaged: its " + what + " is not as it was written"};
}

Error Busy(const std::string& run_id) {
  return {code::kRunBusy,
          "the run " + run_id + " is running now; try again when it has paused or ended"};
}

}  // namespace

void CheckScope(const Access& access, const std::string& scope) {
  if (!access.scope || *access.scope == scope) return;
  throw Error(code::kWrongScope,
              "the run does not belong to the scope \"" + Excerpt(*access.scope, 100) + "\"");
}

StoredRuns::StoredRuns(const std::string& location, const std::vector<Key>& keys, Millis lease_ms,
                       std::function<Millis()> clock)
    : store_(Open(location)),
      keys_(keys.empty() ? std::vector{KeyBeside(location, *store_)} : keys),
      lease_ms_(lease_ms),
      clock_(std::move(clock)) {}

StoredRuns::Claim StoredRuns::Create(Journal journal, const std::string& idempotency_key) {
  const Header& header = journal.ledger().header();
  RunRow run{.id = header.run_id,
             .application = header.application,
             .scope = header.scope,
             .idempotency_key = idempotency_key};
  std::optional<Claim> claim;
  store_->Transact(Mode::kWrite, [&] {
    if (const auto twin = idempotency_key.empty() ? std::nullopt : store_->FindTwin(run)) {
      const Outcome outcome = InfoOf(RequireRun(*twin, {})).outcome;
      if (outcome.status == Status::kRunning) throw Busy(*twin);
      claim = outcome;
      return;
    }
    AppendText(run, journal.text());
    claim = Take(run, std::move(journal));
  });
  return std::move(claim).value();
}

StoredRuns::Claim StoredRuns::Acquire(const std::string& run_id, const Access& access,
                                      const std::vector<Decision>& decisions,
                                      const std::function<void(const Ledger&)>& admit) {
  std::optional<Claim> claim;
  // A decision that is lost here was not acted on, and its resume never returned.
  store_->Transact(Mode::kWrite, [&] {
    RunRow run = RequireRun(run_id, access);
    if (run.lease_until > clock_()) throw Busy(run_id);
    Journal journal = Load(run);
    admit(journal.ledger());
    for (const Decision& decision : decisions) Record(decision, access, run_id);
    claim = journal.ledger().ended() ? Claim(journal.ToOutcome())
                                     : Claim(Take(run, std::move(journal)));
  });
  return std::move(claim).value();
}

std::optional<StoredRuns::Claim> StoredRuns::AcquireToCancel(const std::string& run_id,
                                                             const Access& access) {
  std::optional<Claim> claim;
  store_->Transact(Mode::kDurableWrite, [&] {
    RunRow run = RequireRun(run_id, access);
    if (run.lease_until > clock_() && run.cancel_requested) return;
    // Reading it first also proves that we have its key.
    Journal journal = Load(run);
    if (journal.ledger().ended()) {
      claim = journal.ToOutcome();
      return;
    }
    run.cancel_requested = true;
    if (run.lease_until > clock_()) return store_->PutRun(run);
    claim = Take(run, std::move(journal));
  });
  return claim;
}

StoredRuns::Appended StoredRuns::Commit(const Lease& lease, const Append& append) {
  Appended result;
  store_->Transact(append.durable ? Mode::kDurableWrite : Mode::kWrite, [&] {
    RunRow run = RequireRun(lease.run_id, {});
    if (run.fence != lease.fence) {
      throw Error(code::kLeaseLost,
                  "this process was silent for too long, and another took the run over");
    }
    // An append that was reported as failed may have gone through after all.
    const auto known = static_cast<size_t>(run.journal_bytes - append.offset);
    if (known < append.text.size()) AppendText(run, append.text.substr(known));
    for (const RequestStanding& standing : append.requests) PutRequest(standing, append.limits);

    result.inbox = InboxOf(run);
    result.released = append.release && (!append.unless_inbox || result.inbox.empty());
    run.status = result.released ? append.status : Status::kRunning;
    run.wake_at = append.wake_at;
    run.updated_at = clock_();
    run.lease_until = result.released ? 0 : run.updated_at + lease_ms_;
    store_->PutRun(run);
  });
  return result;
}

std::vector<Request> StoredRuns::Decide(const std::vector<Decision>& decisions,
                                        const Access& access) {
  std::vector<Request> requests;
  store_->Transact(Mode::kDurableWrite, [&] {
    for (const Decision& decision : decisions) requests.push_back(Record(decision, access));
  });
  return requests;
}

std::vector<Request> StoredRuns::Pending(const PendingQuery& query) {
  if (query.limit.value_or(0) < 0)
    throw Error(code::kInvalidOption, "the limit must not be negative");
  std::vector<Request> requests;
  store_->Transact(Mode::kRead, [&] {
    if (!query.after.empty() && !store_->FindRequest(query.after)) {
      throw Error(code::kUnknownRequest,
                  "there is no request " + Excerpt(query.after, 100) + " to go on after");
    }
    for (const RequestRow& row : store_->PendingRequests(query, clock_())) {
      requests.push_back(Unseal<StoredRequest>(RequestContext(row.id), row.sealed_request).request);
      CheckScope({.scope = query.scope}, requests.back().scope);
    }
  });
  return requests;
}

RunInfo StoredRuns::Describe(const std::string& run_id, const Access& access) {
  RunInfo info;
  store_->Transact(Mode::kRead, [&] { info = InfoOf(RequireRun(run_id, access)); });
  return info;
}

RunRow StoredRuns::RequireRun(const std::string& run_id, const Access& access) {
  std::optional<RunRow> run = store_->FindRun(run_id);
  if (!run)
    throw Error(code::kUnknownRun, "there is no run " + Excerpt(run_id, 100) + " in this store");
  CheckScope(access, run->scope);
  return std::move(*run);
}

Journal StoredRuns::Load(const RunRow& run) {
  std::string text;
  int64_t number = 0;
  for (const std::string& sealed : store_->ReadPieces(run.id)) {
    const auto piece = keys_.Open(PieceContext(run.id, number++), sealed, "the run");
    if (!piece) throw Damaged("journal of " + run.id);
    text += *piece;
  }
  if (number != run.pieces || std::ssize(text) != run.journal_bytes)
    throw Damaged("journal of " + run.id);
  Journal journal = Journal::Parse(std::move(text));
  if (journal.ledger().header().scope != run.scope) throw Damaged("scope of " + run.id);
  return journal;
}

Inbox StoredRuns::InboxOf(const RunRow& run) {
  Inbox inbox{.cancel = run.cancel_requested};
  for (const RequestRow& row : store_->DecidedRequests(run.id)) {
    inbox.decisions.push_back(Unseal<TimedDecision>(DecisionContext(row.id), row.sealed_decision));
  }
  return inbox;
}

Held StoredRuns::Take(RunRow& run, Journal journal) {
  ++run.fence;
  run.updated_at = clock_();
  run.lease_until = run.updated_at + lease_ms_;
  store_->PutRun(run);
  return {.journal = std::move(journal),
          .lease = Lease{.run_id = run.id, .fence = run.fence},
          .inbox = InboxOf(run)};
}

RunInfo StoredRuns::InfoOf(const RunRow& run) {
  Journal journal = Load(run);
  const bool held = run.lease_until > clock_();
  if (!held && journal.ledger().status() == Status::kRunning) {
    // In memory only: this is what the next attempt will find.
    journal.Add(entry::Interrupted{
        .error = {.code = code::kLeaseLost,
                  .message = "the process that ran it has gone; resume it to go on",
                  .resumable = true}});
  }
  const Header& header = journal.ledger().header();
  RunInfo info{.application = header.application,
               .scope = header.scope,
               .principal = header.principal,
               .source = header.source,
               .input = header.input,
               .metadata = header.metadata,
               .started_at = ToTime(header.started_at),
               .outcome = journal.ToOutcome()};
  if (held) info.outcome.status = Status::kRunning;
  std::set<std::string> decided;
  for (const RequestRow& row : store_->DecidedRequests(run.id)) decided.insert(row.id);
  std::erase_if(info.outcome.requests,
                [&](const Request& request) { return decided.contains(request.id); });
  return info;
}

void StoredRuns::AppendText(RunRow& run, const std::string& text) {
  store_->AppendPiece(run.id, run.pieces, keys_.Seal(PieceContext(run.id, run.pieces), text));
  ++run.pieces;
  run.journal_bytes += std::ssize(text);
}

void StoredRuns::PutRequest(const RequestStanding& standing, const ResolvedLimits& limits) {
  const Request& request = standing.request;
  std::optional<RequestRow> row = store_->FindRequest(request.id);
  if (!row) {
    row = {.id = request.id,
           .run_id = request.run_id,
           .scope = request.scope,
           .expires_at =
               request.expires_at ? std::optional(ToMillis(*request.expires_at)) : std::nullopt,
           .sealed_request =
               keys_.Seal(RequestContext(request.id),
                          Value(StoredRequest{.request = request, .limits = limits}).text())};
  }
  row->open = standing.open;
  store_->PutRequest(*row);
}

Request StoredRuns::Record(const Decision& decision, const Access& access,
                           const std::string& run_id) {
  std::optional<RequestRow> row = store_->FindRequest(decision.request_id);
  if (!row || (!run_id.empty() && row->run_id != run_id)) {
    throw Error(code::kUnknownRequest,
                "there is no request " + Excerpt(decision.request_id, 100) +
                    (run_id.empty() ? " in this store" : " in the run " + run_id));
  }
  const auto stored = Unseal<StoredRequest>(RequestContext(row->id), row->sealed_request);
  CheckScope(access, stored.request.scope);
  RequestStanding standing{.request = stored.request,
                           .open = row->open && !RequireRun(row->run_id, {}).cancel_requested};
  if (!row->sealed_decision.empty()) {
    standing.decision =
        Unseal<TimedDecision>(DecisionContext(row->id), row->sealed_decision).decision;
  }
  const Millis now = clock_();
  if (IsNewDecision(standing, decision, stored.limits, now)) {
    row->sealed_decision = keys_.Seal(
        DecisionContext(row->id), Value(TimedDecision{.decision = decision, .time = now}).text());
    store_->PutRequest(*row);
  }
  return stored.request;
}

template <class Stored>
Stored StoredRuns::Unseal(const std::string& context, const std::string& sealed) {
  auto text = keys_.Open(context, sealed, "the " + context);
  if (!text) throw Damaged(context);
  return Value::Parse(std::move(*text)).As<Stored>();
}

}  // namespace runsdk::internal
