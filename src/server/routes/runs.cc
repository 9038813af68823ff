#include <algorithm>
#include <thread>

#include "server/auth/webhook_key.h"
#include "server/routes/routes.h"
#include "server/shapes.h"

namespace runsdk::server {
namespace {

// Here and in the other bodies, the names are as JSON spells them.
struct RunBody {
  std::string source;
  Value input;
  Value metadata;
  std::optional<std::string> scope;
  std::optional<std::vector<std::string>> allow;
  std::optional<std::vector<std::string>> labels;
  std::optional<std::string> idempotencyKey;
  std::optional<bool> preview;
  std::optional<std::string> timeZone;
  std::optional<std::string> locale;
  std::optional<bool> wait;
};
RUNSDK_STRUCT(RunBody, source, input, metadata, scope, allow, labels, idempotencyKey, preview,
              timeZone, locale, wait)

RunOptions OptionsOf(const Site& site, const Visit& visit, const RunBody& body) {
  RunOptions options{.input = body.input,
                     .principal = visit.who.name,
                     .roles = visit.who.roles,
                     .labels = body.labels.value_or(std::vector<std::string>()),
                     .scope = visit.Scope(body.scope).value_or(""),
                     .metadata = Origin{.allow = body.allow, .given = body.metadata},
                     .functions = site.functions,
                     .allow = body.allow,
                     .preview = body.preview.value_or(false),
                     .time_zone = body.timeZone.value_or("UTC"),
                     .locale = body.locale.value_or("en-US")};
  if (std::ranges::any_of(options.labels,
                          [](const std::string& label) { return label.starts_with(kAppLabel); }))
    throw BadRequest("only the run of an app can start with the label of an app");
  // Apart from those of schedules and webhooks. A run that is not waited for is found by its key.
  if (body.idempotencyKey || body.wait == false)
    options.idempotency_key =
        "api " +
        HashOf(Value::Array({visit.who.name, body.idempotencyKey.value_or(RandomHex())}).text());
  return options;
}

Reply StillRunning(const std::string& run_id) { return UnderwayReply(run_id); }

// It holds one of the visitor's seats until the attempt has ended.
Callback<Outcome> SendingOutcome(Site& site, const Visit& visit) {
  return [seat = site.running.Take(KeyOf(visit.who)),
          send = visit.Then<Outcome>([](const Visit& to, const Outcome& outcome) {
            to.SendJson(ShapeOf(outcome));
          })](Result<Outcome> outcome) { send(std::move(outcome)); };
}

void StartRun(Site& site, const Visit& visit) {
  const auto body = visit.Body<RunBody>();
  RunOptions options = OptionsOf(site, visit, body);
  options.on_event = site.deadlines.Set(visit, StillRunning);
  const auto has_ended = std::make_shared<std::atomic<bool>>(false);
  site.runtime.Run(body.source, options,
                   [has_ended, send = SendingOutcome(site, visit)](Result<Outcome> outcome) {
                     *has_ended = true;
                     send(std::move(outcome));
                   });
  // If it has no record by then, it is still in the queue, and the answer is its outcome.
  for (int tries = 0; body.wait == false && tries < 100 && !*has_ended; ++tries) {
    const std::vector<RunSummary> runs = site.runtime
                                             .Runs({.application = kApplication,
                                                    .scope = options.scope,
                                                    .idempotency_key = options.idempotency_key})
                                             .get();
    if (!runs.empty() && !*has_ended) return visit.Send(StillRunning(runs[0].run_id));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

void ListRuns(Site& site, const Visit& visit) {
  const Incoming& incoming = visit.incoming;
  const std::optional<std::string> state = incoming.Parameter("state");
  const RunQuery query{.application = incoming.Parameter("application"),
                       .scope = visit.Reach().scope,
                       .state = state ? std::optional(Value(*state).As<RunState>()) : std::nullopt,
                       .limit = visit.Limit(),
                       .after = incoming.Parameter("after").value_or("")};
  visit.SendJson(ShapeOf(site.runs.Page(visit.who, query)));
}

// The same answer for one of another scope, or one that is private, as for none.
RunInfo RunOf(Site& site, const Visit& visit) {
  const std::string& id = visit.steps[0];
  if (!site.runtime.Runs({.run_id = id, .scope = visit.who.scope}).get().empty()) {
    RunInfo run = site.runtime.Describe(id, {.scope = visit.who.scope}).get();
    if (Privacy::Shows(visit.who, run)) return run;
  }
  throw Error(code::kUnknownRun, "there is no run " + Quoted(id));
}

// A run can become private at any time, so these two look once they have what they would send.

void CancelRun(Site& site, const Visit& visit) {
  site.runtime.Cancel(RunOf(site, visit).run_id, {.scope = visit.who.scope},
                      visit.Then<Outcome>([&site](const Visit& to, const Outcome&) {
                        to.SendJson(ShapeOf(RunOf(site, to).outcome));
                      }));
}

void ListReceipts(Site& site, const Visit& visit) {
  const std::vector<Value> receipts =
      site.runtime
          .Receipts({.run_id = visit.steps[0],
                     .after = visit.Number("after", 0, 0, int64_t{1} << 53),
                     .limit = visit.Limit()})
          .get();
  RunOf(site, visit);
  visit.SendJson(receipts);
}

void ResumeRun(Site& site, const Visit& visit) {
  const RunInfo run = RunOf(site, visit);
  if (!Privacy::IsOwnerOrAdmin(visit.who, {run.scope, run.principal}))
    throw Forbidden("only the principal of a run, or an admin, can resume it");
  if (run.application != kApplication)
    throw Error(code::kWrongApplication,
                "the run is one of " + Quoted(run.application) + ", which must resume it");
  site.deadlines.Set(visit, StillRunning, run.run_id);
  Resume(site, run, SendingOutcome(site, visit));
}

}  // namespace

void Resume(Site& site, const RunInfo& run, Callback<Outcome> done) {
  const auto origin = run.metadata.As<Origin>();
  if (origin.app_id) return site.apps.Resume(run, std::move(done));
  site.runtime.Resume({.run_id = run.run_id}, {},
                      {.scope = run.scope, .functions = site.functions, .allow = origin.allow},
                      std::move(done));
}

void AddRunRoutes(Site& site) {
  Router& router = site.router;
  router.Add(
      {"POST", "/v1/runs", Need::kToRun, [&](const Visit& visit) { StartRun(site, visit); }});
  router.Add({"GET", "/v1/runs", Need::kToSee, [&](const Visit& visit) { ListRuns(site, visit); }});
  router.Add({"GET", "/v1/runs/{id}", Need::kToSee,
              [&](const Visit& visit) { visit.SendJson(ShapeOf(RunOf(site, visit).outcome)); }});
  router.Add({"GET", "/v1/runs/{id}/details", Need::kToSee,
              [&](const Visit& visit) { visit.SendJson(ShapeOf(RunOf(site, visit))); }});
  router.Add({"POST", "/v1/runs/{id}/cancel", Need::kToRunOrDecide,
              [&](const Visit& visit) { CancelRun(site, visit); }});
  router.Add({"POST", "/v1/runs/{id}/resume", Need::kToRunOrDecide,
              [&](const Visit& visit) { ResumeRun(site, visit); }});
  router.Add({"GET", "/v1/runs/{id}/events", Need::kToSee,
              [&](const Visit& visit) { site.streams.OpenForRun(visit, RunOf(site, visit)); }});
  router.Add({"GET", "/v1/runs/{id}/receipts", Need::kToSee,
              [&](const Visit& visit) { ListReceipts(site, visit); }});
  router.Add({"GET", "/v1/types", Need::kToSee, [&](const Visit& visit) {
                const Selection selection{.functions = site.functions};
                visit.SendJson(
                    Value::Object({{"types", site.runtime.Types(selection)},
                                   {"instructions", site.runtime.Instructions(selection)}}));
              }});
}

}  // namespace runsdk::server
