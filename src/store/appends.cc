#include "store/appends.h"

#include <set>
#include <utility>

#include "base/text/utf8.h"
#include "store/journals.h"
#include "store/run_lists.h"

namespace runsdk::internal {
namespace {

// Thrown to undo an append.
struct Refusal : std::exception {
  std::vector<Attachment> attachments;
};

void WantForAppend(Transaction& transaction, const Append& append, bool had_news) {
  const std::string& run_id = append.caller.run_id;
  if (had_news) StoredAppends::WantInbox(transaction, run_id, StoredRequests::OpenIn(run_id, true));
  for (const RequestStanding& standing : append.requests)
    transaction.Want<RequestRow>(standing.request.id);
  for (const auto& [request_id, made] : append.tries_in_doubt)
    transaction.Want<LateResultRow>(LateResultId(run_id, made));
  for (const Attachment& attachment : append.attachments) {
    if (attachment.preconditions)
      CallConditions::Want(transaction, append.caller.scope, *attachment.preconditions);
  }
}

}  // namespace

JobFor<StoredAppends::Appended> StoredAppends::Commit(const Lease& lease, Append append) {
  return JobOf(lease, std::move(append), /*creates=*/false);
}

JobFor<StoredAppends::Appended> StoredAppends::Create(const Lease& lease, Append whole,
                                                      std::optional<int64_t> controls) {
  JobFor<Appended> create = JobOf(lease, std::move(whole), /*creates=*/true);
  create.job.apply = [apply = std::move(create.job.apply), result = create.result,
                      controls](Transaction& transaction) {
    // This makes the commit depend on the stamp.
    transaction.revocations();
    if (controls.value_or(transaction.controls().stamp) == transaction.controls().stamp)
      return apply(transaction);
    result->emplace(Appended{.is_outdated = true});
  };
  return create;
}

JobFor<StoredAppends::Appended> StoredAppends::JobOf(const Lease& lease, Append append,
                                                     bool creates) {
  Job job{.mode = append.durable ? sql::Mode::kDurableWrite : sql::Mode::kWrite,
          .scope = append.caller.scope,
          .bytes = std::ssize(append.text)};
  std::set<std::string> shared;
  for (const Attachment& attachment : append.attachments) {
    const std::optional<Preconditions>& preconditions = attachment.preconditions;
    if (!preconditions) continue;
    for (std::string& name : CallConditions::SharedBy(job.scope, *preconditions))
      shared.insert(std::move(name));
    for (const ItemChange& change : preconditions->changes)
      job.bytes += std::ssize(change.value.text());
  }
  for (const std::string& name : shared) job.shares.append(name).append(" ");
  // The usual append changes nothing but its own run, whose row the lease remembers.
  const RunRow& last = *lease.row;
  const auto first = creates ? std::make_shared<const RunRow>(last) : nullptr;
  if (!creates && shared.empty() && append.requests.empty() && append.results_taken.empty() &&
      !last.has_news && !last.cancel_requested && last.fence == lease.fence &&
      last.journal_bytes == append.offset)
    job.assumed = last;

  const auto kept = std::make_shared<const Append>(std::move(append));
  const auto packed = std::make_shared<std::optional<Packed>>();
  job.prepare = [this, kept, packed] {
    if (!*packed) *packed = Pack(vault_, kept->caller.scope, kept->text);
  };
  job.want = [kept, creates, had_news = last.has_news](Transaction& transaction) {
    if (!creates) transaction.Want<RunRow>(kept->caller.run_id);
    WantForAppend(transaction, *kept, had_news);
  };
  return {std::move(job), [this, lease, kept, packed, first](Transaction& transaction) {
            Appended result;
            try {
              transaction.Atomically([&] {
                if (first) transaction.Put(*first);
                result = Apply(transaction, lease, *kept, packed->value());
              });
            } catch (const Refusal& refusal) {
              result.refused = refusal.attachments;
            }
            return result;
          }};
}

StoredAppends::Appended StoredAppends::Apply(Transaction& transaction, const Lease& lease,
                                             const Append& append, const Packed& packed) {
  RunRow run = RequireRun(transaction.Get<RunRow>(lease.run_id), lease.run_id, {});
  if (run.fence != lease.fence) {
    throw Error(code::kLeaseLost,
                "this process was silent for too long, and another took the run over");
  }
  if (run.journal_bytes < append.offset) {
    throw Error(code::kLeaseLost,
                "the store has lost part of the run, as after a restore or a fail-over");
  }
  // An append that was reported as failed may have gone through after all.
  ApplyAttachments(transaction, append, run.journal_bytes);
  const auto known = static_cast<size_t>(run.journal_bytes - append.offset);
  if (known == 0 && !append.text.empty()) {
    AppendPiece(vault_, transaction, run, packed, std::ssize(append.text));
  } else if (known < append.text.size()) {
    const std::string_view rest = std::string_view(append.text).substr(known);
    AppendPiece(vault_, transaction, run, Pack(vault_, run.scope, rest), std::ssize(rest));
  }
  for (const RequestStanding& standing : append.requests) {
    // The result may have come since the attempt last read its inbox. Then nobody need be asked.
    const auto doubted = append.tries_in_doubt.find(standing.request.id);
    const bool is_answered = doubted != append.tries_in_doubt.end() &&
                             transaction.Get<LateResultRow>(LateResultId(run.id, doubted->second));
    requests_.Put(transaction, run, standing, append.limits, is_answered);
  }
  for (const TryOfCall& made : append.results_taken)
    transaction.Delete<LateResultRow>(LateResultId(run.id, made));

  Appended result{.inbox = InboxOf(transaction, run, StoredRequests::OpenIn(run.id, true))};
  result.released = append.release && (!append.unless_inbox || result.inbox.empty());
  if (append.outline) run.sealed_outline = SealOutline(vault_, run.id, *append.outline);
  if (std::exchange(run.turns, append.turns) != append.turns) run.strikes = 0;
  if (result.released) {
    run.state = Value(append.status).As<RunState>();
    run.lease_until = 0;
    if (append.set_aside && !run.cancel_requested) {
      schedule_.SetAsideWith(transaction, run, append.interruption.value());
    } else {
      schedule_.OnRelease(transaction, run, append.wake_at, append.interruption);
    }
  } else {
    run.state = RunState::kRunning;
    run.due_at = run.lease_until = vault_.Now() + lease_ms_;
  }
  *lease.row = run;
  transaction.Put(std::move(run));
  return result;
}

// Applies the preconditions and receipts of the entries past the offset `known`. Throws Refusal.
void StoredAppends::ApplyAttachments(Transaction& transaction, const Append& append,
                                     int64_t known) {
  Refusal refusal;
  Caller caller = append.caller;
  for (const Attachment& attachment : append.attachments) {
    if (attachment.position <= known || !attachment.preconditions) continue;
    caller.function = attachment.preconditions->function;
    caller.other_names = attachment.preconditions->other_names;
    try {
      transaction.Atomically([&] {
        if (!conditions_.Apply(transaction, caller, *attachment.preconditions))
          refusal.attachments.push_back(attachment);
      });
    } catch (const ScriptError& error) {
      refusal.attachments.emplace_back(attachment).failure = {
          .code = error.code(), .message = caller.function + ": " + error.what()};
    }
  }
  if (!refusal.attachments.empty()) throw Refusal(refusal);
  for (const Attachment& attachment : append.attachments) {
    if (attachment.position > known) receipts_.Append(transaction, attachment.receipt);
  }
}

void StoredAppends::WantInbox(Transaction& transaction, const std::string& run_id,
                              const sql::Query& open) {
  transaction.Want<RequestRow>(open);
  transaction.Want<LateResultRow>(LateResultsOf(run_id));
}

Inbox StoredAppends::InboxOf(Transaction& transaction, RunRow& run, const sql::Query& open) {
  Inbox inbox{.cancel = run.cancel_requested};
  if (!run.has_news) return inbox;
  WantInbox(transaction, run.id, open);
  std::set<std::string> seen;
  const auto add = [&](const std::string& id) {
    const RequestRow& row = transaction.Get<RequestRow>(id).value();
    if (row.run_id == run.id && row.open && row.heard < row.decisions && seen.insert(id).second)
      std::ranges::move(requests_.DecisionsOf(row), std::back_inserter(inbox.decisions));
  };
  for (const RequestRow& row : transaction.Select<RequestRow>(open)) add(row.id);
  // A decision can share this transaction, and Select does not see it.
  for (const RequestRow* row : transaction.Changed<RequestRow>()) add(row->id);
  for (const LateResultRow& row : transaction.Select<LateResultRow>(LateResultsOf(run.id))) {
    if (transaction.Get<LateResultRow>(row.id))
      inbox.results.push_back(OpenLateResult(vault_, row));
  }
  run.has_news = !inbox.decisions.empty() || !inbox.results.empty();
  return inbox;
}

RunRow RequireRun(std::optional<RunRow> found, const std::string& run_id, const Access& access) {
  if (!found)
    throw Error(code::kUnknownRun, "there is no run " + Excerpt(run_id, 100) + " in this store");
  CheckScope(access, found->scope);
  return std::move(*found);
}

std::string LateResultId(const std::string& run_id, const TryOfCall& made) {
  return run_id + " " + std::to_string(made.call) + " " + std::to_string(made.intents);
}

sql::Query LateResultsOf(const std::string& run_id) {
  return {.text = "WHERE run_id = ? ORDER BY place", .parameters = {run_id}};
}

LateResult OpenLateResult(const Vault& vault, const LateResultRow& row) {
  auto result = vault.Unseal<LateResult>(ContextOf(Sealed::kLateResult, row.id), row.sealed);
  if (LateResultId(row.run_id, result.made) != row.id) throw Damaged("late result " + row.id);
  return result;
}

}  // namespace runsdk::internal
