#include <algorithm>
#include <mutex>

#include "server/patterns.h"
#include "server/routes/routes.h"
#include "server/shapes.h"

namespace runsdk::server {
namespace {

struct GrantBody {
  Value args;
  int64_t maxCalls = 0;
  std::optional<int64_t> expiresInMs;
  std::optional<GrantTerms::Per> per;
};
RUNSDK_STRUCT(GrantBody, args, maxCalls, expiresInMs, per)

struct DecisionBody {
  std::optional<std::string> requestId;
  Action action{};
  Value value;
  std::optional<std::string> reason;
  Value args;
  std::optional<GrantBody> grant;
  // The shared shape has these, but only the token says who decides.
  Value by;
  Value roles;
};
RUNSDK_STRUCT(DecisionBody, requestId, action, value, reason, args, grant, by, roles)

struct DecisionsBody {
  std::vector<DecisionBody> decisions;
};
RUNSDK_STRUCT(DecisionsBody, decisions)

struct RevocationBody {
  std::optional<std::string> principal;
  std::optional<std::string> scope;
  std::optional<std::string> function;
  std::optional<bool> everything;
  std::optional<std::string> reason;
  std::optional<bool> force;
};
RUNSDK_STRUCT(RevocationBody, principal, scope, function, everything, reason, force)

std::vector<Request> Decide(Site& site, const Visit& visit,
                            const std::vector<DecisionBody>& bodies) {
  if (bodies.empty() || bodies.size() > 1000) throw BadRequest("give from 1 to 1000 decisions");
  std::vector<Decision> decisions;
  for (const DecisionBody& body : bodies) {
    if (!body.requestId) throw BadRequest("each decision needs a requestId");
    decisions.push_back({.request_id = *body.requestId,
                         .action = body.action,
                         .by = visit.who.name,
                         .roles = visit.who.roles,
                         .value = body.value,
                         .reason = body.reason.value_or(""),
                         .args = body.args});
    if (const auto& grant = body.grant) {
      decisions.back().grant = {.args = grant->args,
                                .max_calls = grant->maxCalls,
                                .expires_in_ms = grant->expiresInMs,
                                .per = grant->per.value_or(GrantTerms::Per::kRun)};
    }
  }
  return site.inbox.Decide(visit.who, decisions);
}

// Enough to tell which of them a client has as they are now.
Value Briefly(const std::vector<Request>& requests) {
  std::vector<Value> marks;
  marks.reserve(requests.size());
  for (const Request& request : requests)
    marks.push_back(Value::Object({{"id", request.id}, {"approvals", request.approvals.size()}}));
  return marks;
}

void ListRequests(Site& site, const Visit& visit) {
  const Access reach = visit.Reach();
  const std::optional<std::string> run_id = visit.incoming.Parameter("runId");
  const std::vector<Request> requests =
      run_id
          ? site.inbox.OfRun(visit.who, reach, *run_id)
          : site.inbox.Page(visit.who, {.scope = reach.scope,
                                        .limit = visit.Limit(),
                                        .after = visit.incoming.Parameter("after").value_or("")});
  Reply reply = JsonReply(visit.incoming.Parameter("brief") == "true" ? Briefly(requests)
                                                                      : ShapeOf(requests));
  reply.headers["x-total-count"] =
      std::to_string(run_id ? std::ssize(requests) : site.inbox.Count(visit.who, reach).requests);
  visit.Send(std::move(reply));
}

std::vector<Grant> GrantsFor(Site& site, const Identity& who, const Access& reach) {
  std::vector<Grant> grants = site.runtime.Grants({.scope = reach.scope}).get();
  std::erase_if(grants, [&](const Grant& grant) { return !site.privacy.Shows(who, grant); });
  return grants;
}

void RevokeGrant(Site& site, const Visit& visit) {
  const std::string& id = visit.steps[0];
  // The answer is the grant, even if it has ended, and then nothing tells whose it was.
  if (!Privacy::SeesAll(visit.who) &&
      std::ranges::count(GrantsFor(site, visit.who, {.scope = visit.who.scope}), id, &Grant::id) ==
          0)
    throw Error(code::kUnknownGrant, "no grant " + Quoted(id) + " can still be used");
  visit.SendJson(ShapeOf(
      site.runtime.RevokeGrant(id, {.by = visit.who.name, .scope = visit.who.scope}).get()));
}

// The server gives these to each run, so its runtime does not know them.
bool IsOffered(const Site& site, const std::string& pattern) {
  const auto has = [&](const FunctionSet& functions) {
    return std::ranges::any_of(functions.all(), [&](const auto& one) {
      return Fits(pattern, one.first) || one.first.starts_with(pattern + ".");
    });
  };
  return has(site.functions) || has(Kv());
}

void Revoke(Site& site, const Visit& visit) {
  const auto body = visit.Body<RevocationBody>();
  if ((body.everything == true) == (body.principal || body.scope || body.function))
    throw BadRequest("give a principal, a scope or a function, or else everything");
  const Revocation revocation{
      .principal = body.principal,
      .scope = visit.Scope(body.scope),
      .function = body.function,
      .everything = body.everything == true && !visit.who.scope,
      .by = visit.who.name,
      .reason = body.reason.value_or(""),
      .force = body.force == true || (body.function && IsOffered(site, *body.function))};
  visit.SendJson(ShapeOf(site.runtime.Revoke(revocation).get()));
}

// A check reads every receipt, so all who ask within a while share one.
class AuditStatus : public std::enable_shared_from_this<AuditStatus> {
 public:
  void Send(Runtime& runtime, const Visit& visit) {
    const auto tell = visit.Then<AuditReport>([](const Visit& to, const AuditReport& report) {
      // How many there are would tell of the other scopes.
      to.SendJson(to.who.scope ? Value::Object({{"ok", report.ok()}, {"key", report.key}})
                               : report.ToValue());
    });
    std::unique_lock lock(mutex_);
    if (last_ && Now() < good_until_) return tell(*last_);
    waiting_.push_back(tell);
    if (waiting_.size() > 1) return;
    lock.unlock();
    runtime.VerifyAudit({}, [self = shared_from_this(), start = Now()](Result<AuditReport> report) {
      const std::scoped_lock held(self->mutex_);
      if (report.ok()) self->last_ = report.value();
      self->good_until_ = Now() + (10 * (Now() - start));
      for (const auto& one : std::exchange(self->waiting_, {})) one(report);
    });
  }

 private:
  std::mutex mutex_;
  std::optional<AuditReport> last_;
  Time good_until_;
  std::vector<Callback<AuditReport>> waiting_;
};

}  // namespace

void AddOversightRoutes(Site& site) {
  Router& router = site.router;
  router.Add({"GET", "/v1/requests", Need::kToSee,
              [&](const Visit& visit) { ListRequests(site, visit); }});
  router.Add({"POST", "/v1/requests/{id}/decision", Need::kToDecide, [&](const Visit& visit) {
                auto body = visit.Body<DecisionBody>();
                if (body.requestId.value_or(visit.steps[0]) != visit.steps[0])
                  throw BadRequest("the requestId is not that of the path");
                body.requestId = visit.steps[0];
                visit.SendJson(ShapeOf(Decide(site, visit, {body}).at(0)));
              }});
  router.Add({"POST", "/v1/decisions", Need::kToDecide, [&](const Visit& visit) {
                visit.SendJson(ShapeOf(Decide(site, visit, visit.Body<DecisionsBody>().decisions)));
              }});
  router.Add({"GET", "/v1/events", Need::kToSee,
              [&](const Visit& visit) { site.streams.OpenForRequests(visit); }});
  router.Add({"GET", "/v1/grants", Need::kToSee, [&](const Visit& visit) {
                visit.SendJson(ShapeOf(GrantsFor(site, visit.who, visit.Reach())));
              }});
  router.Add({"DELETE", "/v1/grants/{id}", Need::kToDecide,
              [&](const Visit& visit) { RevokeGrant(site, visit); }});
  router.Add({"GET", "/v1/revocations", Need::kToSee, [&](const Visit& visit) {
                visit.SendJson(ShapeOf(site.runtime.Revocations(visit.Reach()).get()));
              }});
  router.Add({"POST", "/v1/revocations", Need::kToAdminister,
              [&](const Visit& visit) { Revoke(site, visit); }});
  router.Add(
      {"DELETE", "/v1/revocations/{id}", Need::kToAdminister, [&](const Visit& visit) {
         visit.SendJson(ShapeOf(
             site.runtime.Restore(visit.steps[0], {.by = visit.who.name, .scope = visit.who.scope})
                 .get()));
       }});
  router.Add({"GET", "/v1/audit", Need::kToSee,
              [&site, status = std::make_shared<AuditStatus>()](const Visit& visit) {
                status->Send(site.runtime, visit);
              }});
}

}  // namespace runsdk::server
