#include "runtime/stored_runs.h"

#include <utility>

#include "base/utf8.h"

namespace runsdk::internal {
namespace {

// Undoes the transaction of an append.
struct Refusal : std::exception {
  std::vector<Voucher> vouchers;
};

std::string PieceContext(const std::string& run_id, int64_t number) {
  return "journal " + run_id + " " + std::to_string(number);
}

Error Busy(const std::string& run_id) {
  return {code::kRunBusy,
          "the run " + run_id + " is running now; try again when it has paused or ended"};
}

}  // namespace

StoredRuns::Claim StoredRuns::Create(Journal journal, const std::string& idempotency_key) {
  const Header& header = journal.ledger().header();
  RunRow run{.id = header.run_id,
             .application = header.application,
             .scope = header.scope,
             .idempotency_key = idempotency_key};
  std::optional<Claim> claim;
  vault_.Write(false, [&] {
    if (const auto twin = idempotency_key.empty() ? std::nullopt : store_.FindTwin(run)) {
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
  vault_.Write(false, [&] {
    RunRow run = RequireRun(run_id, access);
    if (run.lease_until > vault_.Now()) throw Busy(run_id);
    Journal journal = Load(run);
    admit(journal.ledger());
    requests_.Record(decisions, access, run_id);
    claim = journal.ledger().ended() ? Claim(journal.ToOutcome())
                                     : Claim(Take(run, std::move(journal)));
  });
  return std::move(claim).value();
}

std::optional<StoredRuns::Claim> StoredRuns::AcquireToCancel(const std::string& run_id,
                                                             const Access& access) {
  std::optional<Claim> claim;
  vault_.Write(true, [&] {
    RunRow run = RequireRun(run_id, access);
    if (run.lease_until > vault_.Now() && run.cancel_requested) return;
    // Reading it first also proves that we have its key.
    Journal journal = Load(run);
    if (journal.ledger().ended()) {
      claim = journal.ToOutcome();
      return;
    }
    run.cancel_requested = true;
    if (run.lease_until > vault_.Now()) return store_.PutRun(run);
    claim = Take(run, std::move(journal));
  });
  return claim;
}

StoredRuns::Appended StoredRuns::Commit(const Lease& lease, const Append& append) try {
  Appended result;
  vault_.Write(append.durable, [&] {
    RunRow run = RequireRun(lease.run_id, {});
    if (run.fence != lease.fence) {
      throw Error(code::kLeaseLost,
                  "this process was silent for too long, and another took the run over");
    }
    // An append that was reported as failed may have gone through after all.
    Honour(append, run.journal_bytes);
    const auto known = static_cast<size_t>(run.journal_bytes - append.offset);
    if (known < append.text.size()) AppendText(run, append.text.substr(known));
    for (const RequestStanding& standing : append.requests) requests_.Put(standing, append.limits);

    result.inbox = InboxOf(run);
    result.released = append.release && (!append.unless_inbox || result.inbox.empty());
    run.status = result.released ? append.status : Status::kRunning;
    run.wake_at = append.wake_at;
    run.updated_at = vault_.Now();
    run.lease_until = result.released ? 0 : run.updated_at + lease_ms_;
    store_.PutRun(run);
  });
  return result;
} catch (const Refusal& refusal) {
  return {.refused = refusal.vouchers};
}

// Those of the entries past `known`.
void StoredRuns::Honour(const Append& append, int64_t known) {
  Refusal refusal;
  Caller caller = append.caller;
  for (const Voucher& voucher : append.vouchers) {
    if (voucher.position <= known || !voucher.clearance) continue;
    caller.function = voucher.clearance->function;
    if (!clearing_.Clear(caller, *voucher.clearance)) refusal.vouchers.push_back(voucher);
  }
  if (!refusal.vouchers.empty()) throw Refusal(refusal);
  for (const Voucher& voucher : append.vouchers) {
    if (voucher.position > known) receipts_.Append(voucher.receipt);
  }
}

Journal StoredRuns::Read(const std::string& run_id, const Access& access) {
  std::optional<Journal> journal;
  vault_.Read([&] { journal = Load(RequireRun(run_id, access)); });
  return std::move(journal).value();
}

RunInfo StoredRuns::Describe(const std::string& run_id, const Access& access) {
  RunInfo info;
  vault_.Read([&] { info = InfoOf(RequireRun(run_id, access)); });
  return info;
}

RunRow StoredRuns::RequireRun(const std::string& run_id, const Access& access) {
  std::optional<RunRow> run = store_.FindRun(run_id);
  if (!run)
    throw Error(code::kUnknownRun, "there is no run " + Excerpt(run_id, 100) + " in this store");
  CheckScope(access, run->scope);
  return std::move(*run);
}

Journal StoredRuns::Load(const RunRow& run) {
  std::string text;
  int64_t number = 0;
  for (const std::string& sealed : store_.ReadPieces(run.id)) {
    const auto piece = vault_.keys().Open(PieceContext(run.id, number++), sealed, "the run");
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
  return {.decisions = requests_.News(run.id), .cancel = run.cancel_requested};
}

Held StoredRuns::Take(RunRow& run, Journal journal) {
  ++run.fence;
  run.updated_at = vault_.Now();
  run.lease_until = run.updated_at + lease_ms_;
  store_.PutRun(run);
  return {.journal = std::move(journal),
          .lease = Lease{.run_id = run.id, .fence = run.fence},
          .inbox = InboxOf(run),
          .signing_key = vault_.receipt_keys().signing};
}

RunInfo StoredRuns::InfoOf(const RunRow& run) {
  Journal journal = Load(run);
  const bool held = run.lease_until > vault_.Now();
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
               .roles = header.roles,
               .source = header.source,
               .input = header.input,
               .metadata = header.metadata,
               .started_at = ToTime(header.started_at),
               .outcome = journal.ToOutcome()};
  if (held) info.outcome.status = Status::kRunning;
  requests_.Update(run.id, info.outcome.requests);
  return info;
}

void StoredRuns::AppendText(RunRow& run, const std::string& text) {
  store_.AppendPiece(run.id, run.pieces,
                     vault_.keys().Seal(PieceContext(run.id, run.pieces), text));
  ++run.pieces;
  run.journal_bytes += std::ssize(text);
}

}  // namespace runsdk::internal
