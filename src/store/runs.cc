#include "store/runs.h"

#include <utility>

#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

// Thrown to roll back the transaction of an append.
struct Refusal : std::exception {
  std::vector<Attachment> attachments;
};

std::string PieceContext(const std::string& run_id, int64_t number) {
  return ContextOf(Sealed::kJournal, run_id + " " + std::to_string(number));
}

Error Busy(const std::string& run_id) {
  return {code::kRunBusy,
          "the run " + run_id + " is running now; try again when it has paused or ended"};
}

RunRow RowOf(const Header& header, Millis started_at) {
  return {.id = header.run_id,
          .application = header.application,
          .scope = header.scope,
          .started_at = started_at};
}

RunState StateOf(Status status) { return Value(status).As<RunState>(); }

std::optional<Time> TimeIfAny(std::optional<Millis> millis) {
  return millis ? std::optional(ToTime(*millis)) : std::nullopt;
}

}  // namespace

StoredRuns::Claim StoredRuns::Create(std::optional<Journal>& journal,
                                     const std::string& idempotency_key) {
  RunRow run = RowOf(journal->ledger().header(), journal->ledger().header().started_at);
  run.idempotency_key = idempotency_key;
  return vault_.Write(false, [&]() -> Claim {
    if (const auto twin = idempotency_key.empty() ? std::nullopt : store_.FindByIdempotencyKey(run))
      return Outcome{.status = Status::kRunning, .run_id = twin->id};
    AppendText(run, journal->text());
    return Take(run, *std::exchange(journal, std::nullopt));
  });
}

StoredRuns::Claim StoredRuns::Join(const std::string& run_id,
                                   const std::optional<std::string>& principal,
                                   const Admit& admit) {
  Outcome outcome{.status = Status::kRunning, .run_id = run_id};
  bool cut_off = false;
  vault_.Read([&] {
    const RunRow run = RequireRun(run_id, {});
    if (principal && Load(run).ledger().header().principal != principal)
      throw Error(code::kInvalidOption, "the idempotency key is that of another principal's run");
    if (run.lease_until > vault_.Now()) return;
    cut_off = run.state == RunState::kRunning;
    if (!cut_off) outcome = InfoOf(run).outcome;
  });
  try {
    if (cut_off) return Acquire(run_id, {}, {}, admit);
  } catch (const Error& error) {
    if (error.code() != code::kRunBusy) throw;
  }
  return outcome;
}

StoredRuns::Claim StoredRuns::Acquire(const std::string& run_id, const Access& access,
                                      const std::vector<Decision>& decisions, const Admit& admit) {
  RunRow run;
  std::optional<Journal> journal;
  const auto catch_up = [&] {
    run = RequireRun(run_id, access);
    if (run.lease_until > vault_.Now()) throw Busy(run_id);
    if (!journal || journal->size() != run.journal_bytes) journal = Load(run);
  };
  // Load the journal in a read transaction first, so that a long one does not block other writers.
  vault_.Read(catch_up);
  // This write need not be durable: if a decision is lost here, nothing has acted on it, and its
  // Resume never returned.
  return vault_.Write(false, [&]() -> Claim {
    catch_up();
    admit(journal->ledger());
    requests_.Record(decisions, access, run_id);
    run.has_news = run.has_news || !decisions.empty();
    if (journal->ledger().ended()) return journal->ToOutcome();
    return Take(run, std::move(*journal));
  });
}

std::optional<StoredRuns::Claim> StoredRuns::AcquireToCancel(const std::string& run_id,
                                                             const Access& access) {
  return vault_.Write(true, [&]() -> std::optional<Claim> {
    RunRow run = RequireRun(run_id, access);
    if (run.lease_until > vault_.Now() && run.cancel_requested) return std::nullopt;
    // Loading the journal first also proves that we have its key.
    Journal journal = Load(run);
    if (journal.ledger().ended()) return journal.ToOutcome();
    run.cancel_requested = true;
    store_.CloseRequests(run_id);
    if (run.lease_until <= vault_.Now()) return Take(run, std::move(journal));
    store_.PutRun(run);
    return std::nullopt;
  });
}

StoredRuns::Appended StoredRuns::Commit(const Lease& lease, const Append& append) try {
  Appended result;
  vault_.Write(append.durable, [&] {
    RunRow run = RequireRun(lease.run_id, {});
    if (run.fence != lease.fence) {
      throw Error(code::kLeaseLost,
                  "this process was silent for too long, and another took the run over");
    }
    if (run.journal_bytes < append.offset) {
      throw Error(code::kLeaseLost,
                  "the store has lost part of the run, as after a restore or a fail-over");
    }
    // An append that was reported as failed may have gone through after all.
    ApplyAttachments(append, run.journal_bytes);
    const auto known = static_cast<size_t>(run.journal_bytes - append.offset);
    if (known < append.text.size()) AppendText(run, append.text.substr(known));
    for (const RequestStanding& standing : append.requests)
      requests_.Put(run, standing, append.limits);

    result.inbox = InboxOf(run);
    result.released = append.release && (!append.unless_inbox || result.inbox.empty());
    if (std::exchange(run.turns, append.turns) != append.turns) run.strikes = 0;
    if (result.released) {
      run.state = StateOf(append.status);
      run.lease_until = 0;
      if (append.set_aside && !run.cancel_requested) {
        schedule_.SetAsideWith(run, append.interruption.value());
      } else {
        schedule_.OnRelease(run, append.wake_at, append.interruption);
      }
    } else {
      run.due_at = run.lease_until = vault_.Now() + lease_ms_;
    }
    store_.PutRun(run);
  });
  return result;
} catch (const Refusal& refusal) {
  return {.refused = refusal.attachments};
}

// Applies the preconditions and receipts of the entries past the offset `known`. Throws Refusal.
void StoredRuns::ApplyAttachments(const Append& append, int64_t known) {
  Refusal refusal;
  Caller caller = append.caller;
  for (const Attachment& attachment : append.attachments) {
    if (attachment.position <= known || !attachment.preconditions) continue;
    caller.function = attachment.preconditions->function;
    try {
      if (!conditions_.Apply(caller, *attachment.preconditions))
        refusal.attachments.push_back(attachment);
    } catch (const ScriptError& error) {
      refusal.attachments.emplace_back(attachment).failure = {
          .code = error.code(), .message = caller.function + ": " + error.what()};
    }
  }
  if (!refusal.attachments.empty()) throw Refusal(refusal);
  for (const Attachment& attachment : append.attachments) {
    if (attachment.position > known) receipts_.Append(attachment.receipt);
  }
}

Journal StoredRuns::Read(const std::string& run_id, const Access& access) {
  return vault_.Read([&] { return Load(RequireRun(run_id, access)); });
}

std::optional<Outcome> StoredRuns::ReadOn(Reading& reading, bool follow) {
  std::optional<Outcome> last;
  vault_.Read([&] {
    const RunRow run = RequireRun(reading.run_id, reading.access);
    if (!reading.journal) {
      reading.journal = Load(run, reading.after);
    } else if (run.pieces != reading.pieces) {
      reading.journal->Extend(TextOf(run, reading.pieces));
    }
    reading.pieces = run.pieces;
    if (follow ? run.state >= RunState::kSetAside : run.lease_until <= vault_.Now())
      last = InfoOf(run).outcome;
  });
  return last;
}

RunInfo StoredRuns::Describe(const std::string& run_id, const Access& access) {
  return vault_.Read([&] { return InfoOf(RequireRun(run_id, access)); });
}

std::optional<Outcome> StoredRuns::IfOver(const std::string& run_id) {
  return vault_.Read([&]() -> std::optional<Outcome> {
    const std::optional<RunRow> run = store_.FindRun(run_id);
    if (!run || run->state < RunState::kSetAside) return std::nullopt;
    try {
      return InfoOf(*run).outcome;
    } catch (const Error&) {
      // An unreadable journal may be the very reason that the run was set aside.
      if (run->state != RunState::kSetAside) throw;
      return Outcome{
          .status = Status::kFailed, .run_id = run_id, .error = *schedule_.SetAsideReason(*run)};
    }
  });
}

std::vector<RunSummary> StoredRuns::List(const RunQuery& query) {
  CheckPageLimit(query.limit);
  std::vector<RunSummary> runs;
  vault_.Read([&] {
    if (!query.after.empty()) RequireRun(query.after, {});
    for (const RunRow& run : store_.Runs(query)) {
      runs.push_back({.run_id = run.id,
                      .application = run.application,
                      .scope = run.scope,
                      .state = run.state,
                      .started_at = ToTime(run.started_at),
                      .due_at = TimeIfAny(run.due_at),
                      .ended_at = TimeIfAny(run.ended_at),
                      .error = schedule_.SetAsideReason(run)});
    }
  });
  return runs;
}

std::vector<Header> StoredRuns::NextHeaders(RunQuery& query) {
  std::vector<Header> headers;
  vault_.Read([&] {
    const std::vector<RunRow> runs = store_.Runs(query);
    query.after = runs.empty() ? "" : runs.back().id;
    for (const RunRow& run : runs) {
      const std::optional<std::string> sealed = store_.FirstPiece(run.id);
      auto header = Result<Header>::Of([&] {
        const std::string text =
            vault_.keys().Open(PieceContext(run.id, 0), sealed.value(), "the run").value();
        return Journal::Parse(text.substr(0, text.find('\n') + 1)).ledger().header();
      });
      // A fork starts with the header of the run that it came from.
      if (header.ok()) headers.emplace_back(std::move(header.value())).run_id = run.id;
    }
  });
  return headers;
}

Outcome StoredRuns::Fork(const std::string& run_id, const ForkOptions& options) {
  const Millis now = vault_.Now();
  const Journal fork = Read(run_id, {.scope = options.scope}).Fork(options.pause, NewRunId(), now);
  const Ledger& ledger = fork.ledger();
  const Header& header = ledger.header();
  RunRow run = RowOf(header, now);
  run.state = RunState::kPaused;
  run.turns = std::ssize(ledger.turns());
  vault_.Write(true, [&] {
    AppendText(run, fork.text());
    for (const std::string& id : ledger.request_changes())
      requests_.Put(run, ledger.requests().at(id), header.limits);
    schedule_.OnRelease(run, ledger.wake_at(), std::nullopt);
    store_.PutRun(run);
    receipts_.Append({.kind = Receipt::Kind::kFork,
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

RunRow StoredRuns::RequireRun(const std::string& run_id, const Access& access) {
  std::optional<RunRow> run = store_.FindRun(run_id);
  if (!run)
    throw Error(code::kUnknownRun, "there is no run " + Excerpt(run_id, 100) + " in this store");
  CheckScope(access, run->scope);
  return std::move(*run);
}

std::string StoredRuns::TextOf(const RunRow& run, int64_t first_piece) {
  std::string text;
  int64_t number = first_piece;
  for (const std::string& sealed : store_.ReadPieces(run.id, first_piece)) {
    const auto piece = vault_.keys().Open(PieceContext(run.id, number++), sealed, "the run");
    if (!piece) throw Damaged("journal of " + run.id);
    text += *piece;
  }
  if (number != run.pieces) throw Damaged("journal of " + run.id);
  return text;
}

Journal StoredRuns::Load(const RunRow& run, std::optional<int64_t> events_after) {
  std::string text = TextOf(run, 0);
  if (std::ssize(text) != run.journal_bytes) throw Damaged("journal of " + run.id);
  Journal journal = Journal::Parse(std::move(text), events_after);
  if (journal.ledger().header().scope != run.scope) throw Damaged("scope of " + run.id);
  return journal;
}

Inbox StoredRuns::InboxOf(RunRow& run) {
  Inbox inbox{.cancel = run.cancel_requested};
  if (run.has_news) inbox.decisions = requests_.UnhandledDecisions(run.id);
  run.has_news = !inbox.decisions.empty();
  return inbox;
}

Held StoredRuns::Take(RunRow& run, Journal journal) {
  const bool taken_over = run.lease_until != 0;
  ++run.fence;
  run.state = RunState::kRunning;
  run.sealed_trouble.clear();
  run.due_at = run.lease_until = vault_.Now() + lease_ms_;
  Inbox inbox = InboxOf(run);
  store_.PutRun(run);
  return {.journal = std::move(journal),
          .lease = Lease{.run_id = run.id, .fence = run.fence, .taken_over = taken_over},
          .inbox = std::move(inbox),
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
  RunInfo info{.run_id = run.id,
               .application = header.application,
               .scope = header.scope,
               .principal = header.principal,
               .roles = header.roles,
               .source = header.source,
               .input = header.input,
               .metadata = header.metadata,
               .started_at = ToTime(run.started_at),
               .forked_from = journal.ledger().forked_from(),
               .outcome = journal.ToOutcome()};
  if (held) info.outcome.status = Status::kRunning;
  if (const auto trouble = schedule_.SetAsideReason(run)) {
    info.outcome.status = Status::kFailed;
    info.outcome.error = *trouble;
    info.outcome.wake_at.reset();
  }
  if (run.has_news) requests_.Update(run.id, info.outcome.requests);
  return info;
}

void StoredRuns::AppendText(RunRow& run, const std::string& text) {
  store_.AppendPiece(run.id, run.pieces,
                     vault_.keys().Seal(PieceContext(run.id, run.pieces), text));
  ++run.pieces;
  run.journal_bytes += std::ssize(text);
}

}  // namespace runsdk::internal
