#include "crashes/books.h"

#include <algorithm>

#include "approval/chain_check.h"
#include "runsdk/plain_json.h"

namespace runsdk::test::crashes {

using namespace internal;

namespace {

// What tells a receipt from the others of its run.
std::string Summary(Receipt::Kind kind, const std::string& result, const Value& call,
                    const Value& details) {
  std::string summary = std::string(NameOf(kind)) + " " + result;
  if (kind == Receipt::Kind::kDecision)
    return "decision " + TextIn(details, "request") + " " + TextIn(details, "by");
  if (kind == Receipt::Kind::kGrant) return summary + " " + TextIn(details["grant"], "id");
  if (kind == Receipt::Kind::kRevocation)
    return summary + " " + TextIn(details["revocation"], "reason");
  return summary + " " + std::string(call.text());
}

void NotePreconditions(World& world, const std::string& run_id, const Preconditions& met) {
  const std::string what = run_id + ": call " + std::to_string(met.call);
  Require(!IsFunctionRevoked(world, met.function) &&
              std::ranges::none_of(met.deciders,
                                   [&](const auto& by) { return IsPersonRevoked(world, by); }),
          what + " was let through after a revocation");
  if (!met.changes.empty()) {
    ++world.tally.item_changes;
    world.marks += MarkOf(run_id, met.call);
    return Require(met.changes[0].value == world.marks, "a change of an item was lost or doubled");
  }
  ++world.runs.at(run_id).calls[met.call].intents;
  for (const SharedCharge& shared : met.charges) {
    ++world.tally.charges;
    world.spent += shared.charge.amount;
    Require(world.spent <= world.budget * kUnit, "a budget was overspent");
  }
  if (met.grant.empty()) return;
  ++world.tally.grant_uses;
  Require(++world.grants.at(met.grant).intents <= world.calls_of_grant, "a grant was overspent");
}

std::string StateOf(const Journal& journal) {
  const Ledger& ledger = journal.ledger();
  ValueWriter out;
  out.BeginArray().Write(journal.text()).Write(journal.begun());
  out.Write(journal.ToOutcome().ToValue()).Write(ledger.request_changes()).Write(ledger.wake_at());
  for (const CallState& call : ledger.calls()) {
    out.Write(call.status).Write(call.request).Write(call.intents).Write(call.doubts);
    out.Write(call.deliverable).Write(call.committed.has_value()).Write(call.request_saw_pause);
  }
  return std::string(out.EndArray().Finish().text());
}

void CheckOutcomes(World& world) {
  Stored& stored = world.observer;
  Require(stored.lists.List({}, [] {}).size() == world.runs.size(), "one key has started two runs");
  const auto counted = world.Counted().value.As<std::string>();
  int budgeted = 0;
  size_t marks = 0;
  for (auto& [id, run] : world.runs) {
    const Outcome outcome = stored.reads.IfOver(id).value();
    Require(stored.vault.store().Find<NoticeRow>(id).has_value(), "an outcome has no notice");
    Require(outcome.completed() || outcome.error.code == code::kCancelled ||
                outcome.error.code == code::kTimeLimit ||
                (world.session && outcome.error.code == code::kAlreadyDone),
            id + " failed: " + outcome.error.message);
    if (outcome.completed()) ++world.tally.completed;
    for (const CallRecord& call : outcome.calls) {
      const bool counts = call.function == NameOf(Function::kCounting);
      const bool happened = counts ? counted.find(MarkOf(id, call.index)) != std::string::npos
                                   : run.calls[call.index].effects > 0;
      if (counts && happened) marks += MarkOf(id, call.index).size();
      Require(!counts || call.status != CallStatus::kUnknown, "a change of an item is in doubt");
      if (happened && call.function == NameOf(Function::kBudgeted)) ++budgeted;
      if (call.function == NameOf(Function::kRead) || call.status == CallStatus::kUnknown) continue;
      Require(happened == (call.status == CallStatus::kSucceeded),
              id + " lists call " + std::to_string(call.index) + " as " +
                  std::string(NameOf(call.status)) + ", which is not true");
    }
  }
  Require(counted.size() == marks, "an item was changed twice");
  Require(counted == world.marks, "a change of an item was lost");
  Require(budgeted <= world.budget, "a budget was overspent");
}

// Maps each grant to the requests that it approved. Also checks the decisions of people.
std::multimap<std::string, std::string> ApprovalsByGrants(World& world) {
  std::multimap<std::string, std::string> approvals;
  std::map<std::string, size_t> decided;
  for (const RequestRow& row : world.observer.vault.store().Select<RequestRow>({})) {
    for (const TimedDecision& timed : world.observer.requests.DecisionsOf(row)) {
      if (timed.grant.empty()) ++decided[row.run_id];
      if (!timed.grant.empty()) approvals.emplace(timed.grant, row.id);
    }
  }
  for (const auto& [id, run] : world.runs)
    Require(decided[id] == run.decisions.size(), id + " has lost a decision");
  return approvals;
}

}  // namespace

void NoteAppend(World& world, const Append& append) {
  const std::string& run_id = append.caller.run_id;
  RunTruth& run = world.runs.at(run_id);
  for (const auto& [position, receipt, preconditions, failure] : append.attachments) {
    if (position <= run.stored_bytes) continue;
    world.receipts[run_id].push_back(
        Summary(receipt.kind, receipt.result, Value(receipt.call), receipt.details));
    if (preconditions) NotePreconditions(world, run_id, *preconditions);
  }
  run.stored_bytes = append.offset + std::ssize(append.text);
}

void NoteDecision(World& world, const Request& request, const Decision& decision) {
  RunTruth& run = world.runs.at(request.run_id);
  if (std::ranges::count(run.decisions, decision) > 0) return;
  Require(decision.action == Action::kDeny || !IsPersonRevoked(world, decision.by),
          "a decision was taken after a revocation");
  run.decisions.push_back(decision);
  world.receipts[request.run_id].push_back("decision " + request.id + " " + decision.by);
  const auto index = request.args[0].As<uint32_t>();
  CallTruth& call = run.calls[index];
  if (decision.action == Action::kApprove) call.approvers.insert(decision.by);
  if (decision.action == Action::kRetry) call.retries.insert(request.id);
  if (request.kind == RequestKind::kUnknownOutcome) call.decided_try = call.intents;
  if (decision.grant) NoteGrant(world, GrantId(request.run_id, index), request.run_id);
}

void NoteGrant(World& world, const std::string& grant_id, const std::string& run_id) {
  world.grants.try_emplace(grant_id);
  world.receipts[run_id].push_back("grant given " + grant_id);
}

void NoteRevoked(World& world, const Revocation& revocation) {
  ++world.tally.revocations;
  world.revocations.emplace(revocation.reason, revocation);
  world.receipts[""].push_back("revocation revoked " + revocation.reason);
}

void NoteRestored(World& world, const Revocation& revocation) {
  Require(world.revocations.erase(revocation.reason) == 1, "a revocation was restored twice");
  world.receipts[""].push_back("revocation restored " + revocation.reason);
}

void NoteLateResult(World& world, const std::string& run_id, const TryOfCall& made) {
  ++world.tally.late_results;
  CallTruth& call = world.runs.at(run_id).calls[made.call];
  if (made.intents == call.intents && call.decided_try != call.intents)
    call.recorded_try = call.intents;
}

bool IsFunctionRevoked(const World& world, std::string_view function) {
  return std::ranges::any_of(world.revocations, [&](const auto& one) {
    return one.second.everything || one.second.function == function;
  });
}

bool IsPersonRevoked(const World& world, const std::string& person) {
  return std::ranges::any_of(world.revocations,
                             [&](const auto& one) { return one.second.principal == person; });
}

std::vector<Request> PendingRequests(World& world) {
  std::vector<Request> pending = world.observer.requests.Pending({});
  for (const Request& request : pending) {
    const CallTruth& call = world.runs.at(request.run_id).calls[request.args[0].As<uint32_t>()];
    Require(request.kind != RequestKind::kUnknownOutcome || call.recorded_try != call.intents,
            request.run_id + " asks a person for a result that the store has");
  }
  return pending;
}

void CheckNews(World& world) {
  const sql::Texts unaware = world.observer.vault.store().Texts(
      {.text = "SELECT run_id FROM requests JOIN runs ON runs.id = run_id "
               "WHERE open = 1 AND heard < decisions AND has_news = 0"});
  Require(unaware.empty(), "a run will never learn of a decision");
}

void CheckKeptJournal(World& world, const Journal& kept) {
  ++world.tally.kept_journals;
  Require(StateOf(kept) == StateOf(world.observer.reads.Read(kept.ledger().header().run_id, {})),
          "a kept journal differs from the stored one");
}

void CheckBooks(World& world) {
  CheckOutcomes(world);
  Stored& stored = world.observer;
  const auto approvals = ApprovalsByGrants(world);
  const std::vector<GrantRow> grants = stored.vault.store().Select<GrantRow>({});
  Require(grants.size() == world.grants.size(), "a grant was lost");
  for (const GrantRow& grant : grants) {
    const int64_t uses =
        world.grants.at(grant.id).intents + static_cast<int64_t>(approvals.count(grant.id));
    Require(uses <= world.calls_of_grant, "a grant was overspent");
    Require(uses == grant.used, "a grant has miscounted its calls");
  }
  const Assessment asked{.expenses = {{.charge = {.account = kAccount}, .shared = true}}};
  const Assessment found = RunAlone(stored.vault, stored.conditions.Consult({}, asked, {}, false));
  Require(found.expenses.at(0).spent == world.spent, "a budget has miscounted its charges");
}

void CheckReceipts(World& world) {
  Stored& stored = world.observer;
  Require(stored.receipts.CatchUp() == 0, "a receipt is damaged");
  const std::string key = FirstPublicKeyOf(stored.vault.store());
  ChainCheck chain(key, key, "");
  for (const SignedRow& row : stored.vault.store().Select<SignedRow>({.text = "ORDER BY number"}))
    chain.AddStored(row.number, row.run_id, row.text, row.signature, row.sealed_details);
  if (const auto problem = chain.Report().problem) Require(false, problem->message);

  std::map<std::string, std::vector<std::string>> found;
  std::multiset<std::pair<std::string, std::string>> by_grants;
  for (const Value& receipt : stored.receipts.Read({})) {
    ++world.tally.receipts;
    const auto kind = receipt["kind"].As<Receipt::Kind>();
    const Value details = receipt["details"];
    if (kind == Receipt::Kind::kDecision && !TextIn(details, "grant").empty()) {
      by_grants.emplace(TextIn(details, "grant"), TextIn(details, "request"));
    } else {
      found[TextIn(receipt, "runId")].push_back(
          Summary(kind, TextIn(receipt, "result"), MemberOf(receipt, "call"), details));
    }
  }
  Require(found == world.receipts, "the receipts are not those of the stored events, in order");
  const auto approvals = ApprovalsByGrants(world);
  Require(by_grants == decltype(by_grants)(approvals.begin(), approvals.end()),
          "the receipts are not those of the approvals by grants");
}

}  // namespace runsdk::test::crashes
