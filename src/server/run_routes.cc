#include <algorithm>
#include <thread>

#include "server/routes.h"
#include "server/shapes.h"
#include "server/signing.h"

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

void StartRun(Site& site, const Visit& visit) {
  const auto body = visit.Body<RunBody>();
  const RunOptions options = OptionsOf(site, visit, body);
  const auto answered = std::make_shared<std::atomic<bool>>(false);
  const auto answer = visit.Then<Outcome>(
      [](const Visit& to, const Outcome& outcome) { to.SendJson(ShapeOf(outcome)); });
  site.runtime.Run(
      body.source, options,
      [answered, answer, seat = site.running.Take(KeyOf(visit.who))](Result<Outcome> outcome) {
        if (!answered->exchange(true)) answer(std::move(outcome));
      });
  // If it has no record by then, it is still in the queue, and the answer is its outcome.
  for (int tries = 0; body.wait == false && tries < 100 && !*answered; ++tries) {
    const std::vector<RunSummary> runs = site.runtime
                                             .Runs({.application = kApplication,
                                                    .scope = options.scope,
                                                    .idempotency_key = options.idempotency_key})
                                             .get();
    if (!runs.empty() && !answered->exchange(true))
      visit.SendJson(Value::Object({{"status", Status::kRunning}, {"runId", runs[0].run_id}}), 202);
    if (runs.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

void ListRuns(Site& site, const Visit& visit) {
  const Incoming& incoming = visit.incoming;
  const std::optional<std::string> state = incoming.Parameter("state");
  visit.SendJson(ShapeOf(
      site.runtime
          .Runs({.application = incoming.Parameter("application"),
                 .scope = visit.Reach().scope,
                 .state = state ? std::optional(Value(*state).As<RunState>()) : std::nullopt,
                 .limit = visit.Limit(),
                 .after = incoming.Parameter("after").value_or(""),
                 .newest_first = true})
          .get()));
}

// The same answer for one of another scope as for none.
const std::string& RunOf(Site& site, const Visit& visit) {
  const std::string& id = visit.steps[0];
  if (site.runtime.Runs({.run_id = id, .scope = visit.who.scope}).get().empty())
    throw Error(code::kUnknownRun, "there is no run " + Quoted(id));
  return id;
}

}  // namespace

void AddRunRoutes(Site& site) {
  Router& router = site.router;
  router.Add(
      {"POST", "/v1/runs", Need::kToRun, [&](const Visit& visit) { StartRun(site, visit); }});
  router.Add({"GET", "/v1/runs", Need::kToSee, [&](const Visit& visit) { ListRuns(site, visit); }});
  router.Add({"GET", "/v1/runs/{id}", Need::kToSee, [&](const Visit& visit) {
                visit.SendJson(ShapeOf(
                    site.runtime.Get(RunOf(site, visit), {.scope = visit.who.scope}).get()));
              }});
  router.Add({"GET", "/v1/runs/{id}/details", Need::kToSee, [&](const Visit& visit) {
                visit.SendJson(ShapeOf(
                    site.runtime.Describe(RunOf(site, visit), {.scope = visit.who.scope}).get()));
              }});
  router.Add({"POST", "/v1/runs/{id}/cancel", Need::kToRunOrDecide, [&](const Visit& visit) {
                site.runtime.Cancel(
                    RunOf(site, visit), {.scope = visit.who.scope},
                    visit.Then<Outcome>([](const Visit& to, const Outcome& outcome) {
                      to.SendJson(ShapeOf(outcome));
                    }));
              }});
  router.Add({"GET", "/v1/runs/{id}/events", Need::kToSee,
              [&](const Visit& visit) { site.streams.OpenForRun(visit, RunOf(site, visit)); }});
  router.Add({"GET", "/v1/runs/{id}/receipts", Need::kToSee, [&](const Visit& visit) {
                visit.SendJson(
                    site.runtime
                        .Receipts({.run_id = RunOf(site, visit),
                                   .after = visit.Number("after", 0, 0, int64_t{1} << 53),
                                   .limit = visit.Limit()})
                        .get());
              }});
  router.Add({"GET", "/v1/types", Need::kToSee, [&](const Visit& visit) {
                const Selection selection{.functions = site.functions};
                visit.SendJson(
                    Value::Object({{"types", site.runtime.Types(selection)},
                                   {"instructions", site.runtime.Instructions(selection)}}));
              }});
}

}  // namespace runsdk::server
