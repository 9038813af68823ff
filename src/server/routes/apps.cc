// Looking at apps, and changing them.

#include "server/routes/routes.h"
#include "server/shapes.h"

namespace runsdk::server {
namespace {

// It is a run, as it is from the command line or an agent, so that it can ask and leaves a receipt.
void ChangeApp(Services& services, const HttpContext& http, const std::string& function) {
  auto params = http.Body<std::map<std::string, Value>>();
  if (!http.steps.empty()) params["app"] = http.steps[0];
  services.runtime.Run(
      "return apps." + function + "(input);",
      {.input = params,
       .principal = http.who.name,
       .roles = http.who.roles,
       .scope = http.who.home(),
       .metadata = RunMetadata(),
       .functions = services.functions},
      http.Then<Outcome>([slot = services.running.Take(KeyOf(http.who))](const HttpContext& to,
                                                                         const Outcome& outcome) {
        to.SendJson(ShapeOf(outcome), outcome.failed() ? 422 : outcome.paused() ? 202 : 200);
      }));
}

int64_t VersionIn(const HttpContext& http, const App& app) {
  return http.Number("version", app.version, 1, INT32_MAX);
}

}  // namespace

App AppOf(Services& services, const HttpContext& http) {
  App app = services.apps.apps().Require({http.who.home(), http.who.name}, http.steps[0]);
  // The shell says for which app it was opened.
  const std::string id = http.on_app_origin() ? http.app_id : http.incoming.Header("runsdk-app");
  if (!id.empty() && id != app.id)
    throw Forbidden("this page is that of another app; open it again");
  return app;
}

void AddAppRoutes(Services& services) {
  Router& router = services.router;
  const StoredApps& apps = services.apps.apps();
  const auto change = [&](const char* function) {
    return [&services, function](const HttpContext& http) { ChangeApp(services, http, function); };
  };
  router.Add({"GET", "/v1/apps", Permission::kRunOrDecide, [&](const HttpContext& http) {
                http.SendJson(ShapeOf(apps.List({http.who.home(), http.who.name})));
              }});
  router.Add({"POST", "/v1/apps", Permission::kRun, change("create")});
  router.Add({"GET", "/v1/apps/{app}", Permission::kRunOrDecide, [&](const HttpContext& http) {
                http.SendJson(apps.Describe(AppOf(services, http)));
              }});
  router.Add({"DELETE", "/v1/apps/{app}", Permission::kRunOrDecide, change("remove")});
  router.Add({"POST", "/v1/apps/{app}/versions", Permission::kRun, change("push")});
  router.Add({"POST", "/v1/apps/{app}/rollback", Permission::kRunOrDecide, change("rollback")});
  router.Add(
      {"GET", "/v1/apps/{app}/files", Permission::kRunOrDecide, [&](const HttpContext& http) {
         const App app = AppOf(services, http);
         http.SendJson(apps.FilesOf(app, VersionIn(http, app)));
       }});
  router.Add({"GET", "/v1/apps/{app}/diff", Permission::kRunOrDecide, [&](const HttpContext& http) {
                const App app = AppOf(services, http);
                http.SendJson(Value::Object({{"diff", apps.Diff(app, VersionIn(http, app))}}));
              }});
  router.Add({"GET", "/v1/shared-apps", Permission::kRunOrDecide, [&](const HttpContext& http) {
                http.SendJson(ShapeOf(apps.SharedWith({http.who.home(), http.who.name})));
              }});
  router.Add({"GET", "/v1/failures", Permission::kRunOrDecide, [&](const HttpContext& http) {
                http.SendJson(ShapeOf(apps.Failures({http.who.home(), http.who.name})));
              }});
  router.Add(
      {"DELETE", "/v1/failures/{id}", Permission::kRunOrDecide, [&](const HttpContext& http) {
         const auto failures = apps.failures({http.who.home(), http.who.name});
         const auto failure = failures.Find(http.steps[0]);
         if (!failure) throw NotFound("you have no failure " + Quoted(http.steps[0]));
         failures.Apply({failures.Remove(failure->key, failure->version)});
         http.SendJson(ShapeOf(failure->data));
       }});
}

}  // namespace runsdk::server
