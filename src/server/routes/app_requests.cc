#include "server/routes/app_requests.h"

#include <algorithm>
#include <thread>

#include "server/apps/response.h"
#include "server/routes/page_requests.h"

namespace runsdk::server {
namespace {

std::optional<RunInfo> DescribeRunOfApp(Services& services, const App& app,
                                        const std::string& run_id) {
  try {
    RunInfo run = services.runtime.Describe(run_id, {.scope = app.owner.scope}).get();
    if (run.application == kApplication && run.metadata.As<RunMetadata>().app_id == app.id)
      return run;
  } catch (const Error& error) {
    if (error.code() != code::kUnknownRun && error.code() != code::kWrongScope) throw;
  }
  return std::nullopt;
}

// Starts the next run if it is not stored, since the server of the outdated run may have stopped.
std::string NextRunOf(Services& services, const App& app, const RunInfo& outdated) {
  static constexpr int kLooks = 100;
  const std::string key = KeyAfter(outdated.outcome);
  if (auto next = RunWithKey(services.runtime, app, key)) return std::move(*next);
  const Value body = MemberOf(outdated.input, "body");
  services.apps.Serve(
      app,
      {.method = TextIn(outdated.input, "method"),
       .target = ApiTargetOf(outdated),
       .headers = outdated.input["headers"].As<Headers>(),
       .body = body.is_undefined() ? "" : BytesOf(body),
       .key = key,
       .outdated_runs = outdated.metadata.As<RunMetadata>().outdated_runs.value_or(0) + 1},
      [](const Result<Outcome>&) {});
  for (int looks = 0; looks < kLooks; ++looks) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (auto next = RunWithKey(services.runtime, app, key)) return std::move(*next);
  }
  throw HttpError(503, code::kOverloaded, "the request waits for its turn; ask again");
}

void CallAppApi(Services& services, const HttpContext& http) {
  // The app's own parser would then take it for a schedule or a webhook.
  std::string steps = "/" + DecodePath(http.steps[1]) + "/";
  std::ranges::replace(steps, '\\', '/');
  if (steps.find("/../") != std::string::npos || http.steps[1].find('#') != std::string::npos)
    throw BadRequest("the path has a .. in it");
  const App app = AppOf(services, http);
  AppRequest request = RequestForApp(http.incoming, "/api/" + http.steps[1]);
  if (IsFromPage(http)) return ServePageRequest(services, http, app, std::move(request));
  const Deadlines::Hooks hooks = services.deadlines.SetAfter(
      WaitTimeOf(http.incoming, std::chrono::minutes(1)), http,
      [name = app.name](const std::string& id) { return ReplyOfApp(name, {.run_id = id}); });
  const std::string target = request.target;
  ServeWithDeadline(
      services, app, std::move(request), hooks,
      http.Then<Outcome>([name = app.name, target](const HttpContext& to, const Outcome& outcome) {
        to.Send(ReplyOfApp(name, outcome, target));
      }));
}

void SendRunResult(Services& services, const HttpContext& http) {
  const App app = AppOf(services, http);
  const std::optional<RunInfo> run = FindRunOfApp(services, app, http.steps[1]);
  if (!run) throw Error(code::kUnknownRun, "there is no run " + Quoted(http.steps[1]));
  http.Send(ReplyOfApp(app.name, run->outcome, ApiTargetOf(*run)));
}

}  // namespace

AppRequest RequestForApp(const Incoming& incoming, const std::string& path) {
  return {.method = incoming.method,
          .target = path + (incoming.query.empty() ? "" : "?" + incoming.query),
          .headers = HeadersForApp(incoming.headers),
          .body = incoming.body};
}

void ServeWithDeadline(Services& services, const App& app, AppRequest request,
                       const Deadlines::Hooks& hooks, Callback<Outcome> done) {
  request.on_event = hooks.on_event;
  services.apps.Serve(app, request, [hooks, done = std::move(done)](Result<Outcome> outcome) {
    // The run may not be stored, so the deadline must not give out its id while `done` is queued.
    if (hooks.is_awaited()) done(std::move(outcome));
  });
}

std::optional<RunInfo> FindRunOfApp(Services& services, const App& app, const std::string& run_id) {
  std::optional<RunInfo> run = DescribeRunOfApp(services, app, run_id);
  while (run && HasNextRun(run->outcome) && !ApiTargetOf(*run).empty() &&
         !run->metadata.As<RunMetadata>().is_test)
    run = DescribeRunOfApp(services, app, NextRunOf(services, app, *run));
  return run;
}

std::string ApiTargetOf(const RunInfo& run) {
  static constexpr std::string_view kApp = "http://app";
  const std::string url = TextIn(run.input, "url");
  return url.starts_with("http://app/api/") ? url.substr(kApp.size()) : "";
}

Reply ReplyOfApp(const std::string& app, const Outcome& outcome, const std::string& target) {
  if (outcome.completed()) {
    if (std::optional<Reply> response = ResponseIn(outcome)) {
      if (const auto path = target.empty() ? std::nullopt : LocationIn(outcome, target))
        response->headers["location"] =
            "/apps/" + app + (path->starts_with("/api/") ? "" : "#") + *path;
      return std::move(*response);
    }
    throw HttpError(
        500, kInvalidApp,
        "the server module must be `export default { fetch(request) }`, and give a Response");
  }
  if (HasGivenUp(outcome))
    return JsonReply(Value::Object({{"status", outcome.status},
                                    {"runId", outcome.run_id},
                                    {"error", outcome.ToValue()["error"]}}),
                     IsOutdated(outcome) ? 409 : 500);
  Reply reply = UnderwayReply(outcome.run_id, outcome.status);
  reply.headers["location"] = "/apps/" + app + "/runs/" + outcome.run_id;
  return reply;
}

void AddAppRequestRoutes(Services& services) {
  Router& router = services.router;
  router.Add({.method = "*",
              .path = "/apps/{app}/api/{path...}",
              .permission = Permission::kRunOrDecide,
              .handle = services.Bind(CallAppApi),
              .path_on_app = "/api/{path...}"});
  router.Add(
      {"GET", "/apps/{app}/runs/{id}", Permission::kRunOrDecide, services.Bind(SendRunResult)});
}

}  // namespace runsdk::server
