#include "server/routes/app_requests.h"

#include <algorithm>

#include "server/apps/response.h"

namespace runsdk::server {
namespace {

void CallAppApi(Services& services, const HttpContext& http) {
  // The app's own parser would then take it for a schedule or a webhook.
  std::string steps = "/" + DecodePath(http.steps[1]) + "/";
  std::ranges::replace(steps, '\\', '/');
  if (steps.find("/../") != std::string::npos || http.steps[1].find('#') != std::string::npos)
    throw BadRequest("the path has a .. in it");
  const App app = AppOf(services, http);
  AppRequest request = RequestForApp(http.incoming, "/api/" + http.steps[1]);
  request.on_event = services.deadlines.Set(http, [name = app.name](const std::string& run_id) {
    return ReplyOfApp(name, {.run_id = run_id});
  });
  services.apps.Serve(
      app, request,
      http.Then<Outcome>([name = app.name](const HttpContext& to, const Outcome& outcome) {
        to.Send(ReplyOfApp(name, outcome));
      }));
}

void SendRunResult(Services& services, const HttpContext& http) {
  const App app = AppOf(services, http);
  const RunInfo run = services.runtime.Describe(http.steps[1], {.scope = app.owner.scope}).get();
  if (run.application != kApplication || run.metadata.As<RunMetadata>().app_id != app.id)
    throw Error(code::kUnknownRun, "there is no run " + Quoted(http.steps[1]));
  http.Send(ReplyOfApp(app.name, run.outcome));
}

}  // namespace

AppRequest RequestForApp(const Incoming& incoming, const std::string& path) {
  return {.method = incoming.method,
          .target = path + (incoming.query.empty() ? "" : "?" + incoming.query),
          .headers = HeadersForApp(incoming.headers),
          .body = incoming.body};
}

Reply ReplyOfApp(const std::string& app, const Outcome& outcome) {
  if (outcome.completed()) {
    if (std::optional<Reply> response = ResponseIn(outcome)) return std::move(*response);
    throw HttpError(
        500, kInvalidApp,
        "the server module must be `export default { fetch(request) }`, and give a Response");
  }
  if (HasGivenUp(outcome))
    return JsonReply(Value::Object({{"status", outcome.status},
                                    {"runId", outcome.run_id},
                                    {"error", outcome.ToValue()["error"]}}),
                     500);
  Reply reply = UnderwayReply(outcome.run_id, outcome.status);
  reply.headers["location"] = "/apps/" + app + "/runs/" + outcome.run_id;
  return reply;
}

void AddAppRequestRoutes(Services& services) {
  Router& router = services.router;
  router.Add(
      {"*", "/apps/{app}/api/{path...}", Permission::kRunOrDecide, services.Bind(CallAppApi)});
  router.Add(
      {"GET", "/apps/{app}/runs/{id}", Permission::kRunOrDecide, services.Bind(SendRunResult)});
}

}  // namespace runsdk::server
