#include "store/requests.h"

#include <map>
#include <set>
#include <utility>

#include "approval/decisions.h"
#include "approval/receipts.h"
#include "base/model/arguments.h"
#include "base/model/decimals.h"
#include "base/model/labels.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

// A request as it is stored. It includes its run's limits, so that a decision can be checked
// without reading the journal.
struct StoredRequest {
  Request request{};
  uint32_t call = 0;
  Effect effect = Effect::kWrite;
  Places secrets{};
  ResolvedLimits limits{};
  std::optional<Places> decimals{};
};
RUNSDK_STRUCT(StoredRequest, request, call, effect, secrets, limits, decimals)

std::string RequestContext(const std::string& id) { return ContextOf(Sealed::kRequest, id); }
std::string DecisionsContext(const std::string& id) { return ContextOf(Sealed::kDecisions, id); }

// `about` is a Request or a Grant.
template <class About>
std::string CallerKey(const std::string& application, const About& about) {
  return ToHex(
      Digest({"caller", application, about.scope, about.principal, about.function}).substr(0, 16));
}

}  // namespace

std::vector<Request> StoredRequests::Decide(const std::vector<Decision>& decisions,
                                            const Access& access) {
  return vault_.Write(true, [&] { return Record(decisions, access, ""); });
}

std::vector<Request> StoredRequests::Pending(const PendingQuery& query) {
  CheckPageLimit(query.limit);
  std::vector<Request> requests;
  vault_.Read([&] {
    if (!query.after.empty() && !vault_.store().FindRequest(query.after)) {
      throw Error(code::kUnknownRequest,
                  "there is no request " + Excerpt(query.after, 100) + " to go on after");
    }
    for (RequestRow& row : vault_.store().PendingRequests(query, vault_.Now())) {
      requests.push_back(Open(std::move(row)).standing.Shown());
      CheckScope({.scope = query.scope}, requests.back().scope);
    }
  });
  return requests;
}

std::optional<Request> StoredRequests::IfPending(const std::string& id) {
  return vault_.Read([&]() -> std::optional<Request> {
    std::optional<RequestRow> row = vault_.store().FindRequest(id);
    if (row && row->open && !row->settled && (!row->expires_at || *row->expires_at > vault_.Now()))
      return Open(std::move(*row)).standing.Shown();
    return std::nullopt;
  });
}

void StoredRequests::Put(const RunRow& run, const RequestStanding& standing,
                         const ResolvedLimits& limits) {
  const Request& request = standing.request;
  std::optional<RequestRow> row = vault_.store().FindRequest(request.id);
  const bool is_new = !row;
  if (is_new) {
    StoredRequest stored{.request = request,
                         .call = standing.call,
                         .effect = standing.effect,
                         .secrets = standing.secrets,
                         .limits = limits};
    if (!standing.decimals.empty()) stored.decimals = standing.decimals;
    row = {.id = request.id,
           .run_id = request.run_id,
           .application = run.application,
           .scope = request.scope,
           .caller = CallerKey(run.application, request),
           .expires_at =
               request.expires_at ? std::optional(ToMillis(*request.expires_at)) : std::nullopt,
           .sealed_request = vault_.Seal(RequestContext(request.id), stored)};
  }
  row->open = standing.open && !run.cancel_requested;
  row->heard = std::ssize(standing.decisions);
  vault_.store().PutRequest(*row);
  if (!row->open) vault_.store().DeleteNotice(row->id);
  if (row->open && is_new) schedule_.OnOpened(*row);
}

std::vector<Request> StoredRequests::Record(const std::vector<Decision>& decisions,
                                            const Access& access, const std::string& run_id) {
  const Policy policy = policy_.Get();
  std::vector<Request> requests;
  std::vector<GrantRecord> given;
  for (const Decision& made : decisions) {
    std::optional<RequestRow> row = vault_.store().FindRequest(made.request_id);
    if (!row || (!run_id.empty() && row->run_id != run_id)) {
      throw Error(code::kUnknownRequest,
                  "there is no request " + Excerpt(made.request_id, 100) +
                      (run_id.empty() ? " in this store" : " in the run " + run_id));
    }
    Opened opened = Open(std::move(*row));
    const RequestStanding& standing = opened.standing;
    CheckScope(access, standing.request.scope);
    const Decision decision = WithSecrets(WithRoles(made, policy), standing);
    const Millis now = vault_.Now();
    if (IsNewDecision(standing, decision, opened.limits, now)) {
      if (decision.action != Action::kDeny && !decision.by.empty() && IsBarred(decision.by, opened))
        throw Error(code::kNotAnApprover, decision.by + " is revoked, and can only deny");
      Add(opened, {.decision = decision, .time = now});
      if (decision.grant && standing.settled())
        grants_.Give(given.emplace_back(NewGrant(standing, opened.caller.application, now)),
                     opened.caller.run_id);
    }
    requests.push_back(standing.Shown());
  }
  // Grants are applied last, so that they do not preempt an explicit decision in the same batch.
  SettleCovered(given);
  return requests;
}

bool StoredRequests::IsBarred(const std::string& person, const Opened& opened) {
  Caller caller = opened.caller;
  std::set<std::string> functions{caller.function};
  if (const auto& plan = opened.standing.request.plan) {
    for (const PlanStep& step : plan->steps) functions.insert(step.function);
  }
  return std::ranges::any_of(functions, [&](const std::string& function) {
    caller.function = function;
    return revocations_.RevokesPerson(person, caller);
  });
}

// Approves the pending requests that new grants cover. A script that made its calls concurrently
// already has a request open for each.
void StoredRequests::SettleCovered(const std::vector<GrantRecord>& given) {
  const Millis now = vault_.Now();
  // Where to look for requests: a run's id for a per-run grant, and otherwise a caller key.
  std::set<std::pair<std::string, std::string>> reaches;
  std::multimap<std::string, std::pair<const GrantRecord*, GrantBounds>> by_holder;
  for (const GrantRecord& record : given) {
    const Grant& grant = record.grant;
    reaches.emplace(grant.run_id, grant.run_id.empty() ? CallerKey(grant.application, grant) : "");
    by_holder.emplace(HolderOf(record), std::pair(&record, GrantBounds(record)));
  }
  const auto settle = [&](Opened& opened) {
    const Request& request = opened.standing.request;
    const std::string digest = CallDigest(request.function, request.args);
    const Value arguments = WithDecimalsAsNumbers(request.arguments, opened.standing.decimals);
    for (const std::string& holder : HoldersFor(opened.caller, digest)) {
      for (auto [next, end] = by_holder.equal_range(holder); next != end;) {
        const auto one = next++;
        const auto& [record, bounds] = one->second;
        if (record->version != request.version ||
            !std::ranges::includes(record->labels, NamesOf(request.labels)) ||
            !Satisfy(record->deciders, request.approvers, request.principal) ||
            !bounds.Cover(arguments, digest))
          continue;
        if (grants_.Use(record->grant.id, opened.caller)) return Approve(opened, *record, now);
        by_holder.erase(one);
      }
    }
  };
  for (const auto& [run_id, caller] : reaches) {
    for (RequestRow& row : vault_.store().PendingRequestsOf(run_id, caller, now)) {
      if (row.decisions > 0) continue;
      Opened opened = Open(std::move(row));
      const Request& request = opened.standing.request;
      if (opened.standing.open && request.kind == RequestKind::kApproval && !request.plan &&
          !request.over_budget)
        settle(opened);
    }
  }
}

void StoredRequests::Approve(Opened& opened, const GrantRecord& record, Millis now) {
  for (const auto& [by, roles] : record.deciders) {
    if (!opened.standing.settled())
      Add(opened, {.decision = opened.standing.request.Approve(by, roles),
                   .time = now,
                   .grant = record.grant.id});
  }
}

std::vector<TimedDecision> StoredRequests::UnhandledDecisions(const std::string& run_id) {
  std::vector<TimedDecision> news;
  for (const RequestRow& row : vault_.store().DecidedRequests(run_id))
    std::ranges::move(DecisionsOf(row), std::back_inserter(news));
  return news;
}

void StoredRequests::Update(const std::string& run_id, std::vector<Request>& requests) {
  std::map<std::string, RequestRow> decided;
  for (const RequestRow& row : vault_.store().DecidedRequests(run_id)) decided[row.id] = row;
  std::erase_if(requests, [&](const Request& request) { return decided[request.id].settled; });
  for (Request& request : requests) {
    if (const RequestRow& row = decided[request.id]; row.decisions > 0)
      request = Open(row).standing.Shown();
  }
}

StoredRequests::Opened StoredRequests::Open(RequestRow row) {
  auto stored = vault_.Unseal<StoredRequest>(RequestContext(row.id), row.sealed_request);
  const Request& request = stored.request;
  if (row.run_id != request.run_id) throw Damaged(RequestContext(row.id));
  Opened opened{.standing = {.request = request,
                             .call = stored.call,
                             .effect = stored.effect,
                             .secrets = stored.secrets,
                             .decimals = stored.decimals.value_or(Places()),
                             .open = row.open},
                .limits = stored.limits,
                .decisions = DecisionsOf(row),
                .caller = {.application = row.application,
                           .run_id = row.run_id,
                           .scope = request.scope,
                           .principal = request.principal,
                           .function = request.function}};
  for (const TimedDecision& timed : opened.decisions) opened.standing.Add(timed.decision);
  opened.row = std::move(row);
  return opened;
}

std::vector<TimedDecision> StoredRequests::DecisionsOf(const RequestRow& row) const {
  if (row.sealed_decisions.empty()) return {};
  return vault_.Unseal<std::vector<TimedDecision>>(DecisionsContext(row.id), row.sealed_decisions);
}

void StoredRequests::Add(Opened& opened, const TimedDecision& timed) {
  RequestRow& row = opened.row;
  opened.standing.Add(timed.decision);
  opened.decisions.push_back(timed);
  row.sealed_decisions = vault_.Seal(DecisionsContext(row.id), opened.decisions);
  row.decisions = std::ssize(opened.decisions);
  row.settled = opened.standing.settled();
  vault_.store().PutRequest(row);
  std::optional<RunRow> run = vault_.store().FindRun(row.run_id);
  if (!run) throw Damaged(RequestContext(row.id));
  run->has_news = true;
  if (row.settled) schedule_.OnSettled(*run);
  vault_.store().PutRun(*run);
  receipts_.Append(ReceiptOfDecision(opened.standing, &timed, timed.time));
}

}  // namespace runsdk::internal
