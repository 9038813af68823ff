// Looking at apps, and changing them.

#include "server/routes/routes.h"
#include "server/shapes.h"

namespace runsdk::server {
namespace {

// It is a run, as it is from the command line or an agent, so that it can ask and leaves a receipt.
void ChangeApp(Site& site, const Visit& visit, const std::string& function) {
  auto wish = visit.Body<std::map<std::string, Value>>();
  if (!visit.steps.empty()) wish["app"] = visit.steps[0];
  site.runtime.Run(
      "return apps." + function + "(input);",
      {.input = wish,
       .principal = visit.who.name,
       .roles = visit.who.roles,
       .scope = visit.who.home(),
       .metadata = Origin(),
       .functions = site.functions},
      visit.Then<Outcome>(
          [seat = site.running.Take(KeyOf(visit.who))](const Visit& to, const Outcome& outcome) {
            to.SendJson(ShapeOf(outcome), outcome.failed() ? 422 : outcome.paused() ? 202 : 200);
          }));
}

int64_t VersionIn(const Visit& visit, const App& app) {
  return visit.Number("version", app.version, 1, INT32_MAX);
}

}  // namespace

App AppOf(Site& site, const Visit& visit) {
  App app = site.apps.apps().Require({visit.who.home(), visit.who.name}, visit.steps[0]);
  // The shell says for which app it was opened.
  if (const std::string id = visit.incoming.Header("runsdk-app"); !id.empty() && id != app.id)
    throw Forbidden("this page is that of another app; open it again");
  return app;
}

void AddAppRoutes(Site& site) {
  Router& router = site.router;
  const StoredApps& apps = site.apps.apps();
  const auto change = [&](const char* function) {
    return [&site, function](const Visit& visit) { ChangeApp(site, visit, function); };
  };
  router.Add({"GET", "/v1/apps", Need::kToRunOrDecide, [&](const Visit& visit) {
                visit.SendJson(ShapeOf(apps.List({visit.who.home(), visit.who.name})));
              }});
  router.Add({"POST", "/v1/apps", Need::kToRun, change("create")});
  router.Add({"GET", "/v1/apps/{app}", Need::kToRunOrDecide,
              [&](const Visit& visit) { visit.SendJson(apps.Describe(AppOf(site, visit))); }});
  router.Add({"DELETE", "/v1/apps/{app}", Need::kToRunOrDecide, change("remove")});
  router.Add({"POST", "/v1/apps/{app}/versions", Need::kToRun, change("push")});
  router.Add({"POST", "/v1/apps/{app}/rollback", Need::kToRunOrDecide, change("rollback")});
  router.Add({"GET", "/v1/apps/{app}/files", Need::kToRunOrDecide, [&](const Visit& visit) {
                const App app = AppOf(site, visit);
                visit.SendJson(apps.FilesOf(app, VersionIn(visit, app)));
              }});
  router.Add({"GET", "/v1/apps/{app}/diff", Need::kToRunOrDecide, [&](const Visit& visit) {
                const App app = AppOf(site, visit);
                visit.SendJson(Value::Object({{"diff", apps.Diff(app, VersionIn(visit, app))}}));
              }});
  router.Add({"GET", "/v1/failures", Need::kToRunOrDecide, [&](const Visit& visit) {
                visit.SendJson(ShapeOf(apps.Failures({visit.who.home(), visit.who.name})));
              }});
  router.Add({"DELETE", "/v1/failures/{id}", Need::kToRunOrDecide, [&](const Visit& visit) {
                const auto failures = apps.failures({visit.who.home(), visit.who.name});
                const auto failure = failures.Find(visit.steps[0]);
                if (!failure) throw NotFound("you have no failure " + Quoted(visit.steps[0]));
                failures.Apply({failures.Remove(failure->key, failure->version)});
                visit.SendJson(ShapeOf(failure->data));
              }});
}

}  // namespace runsdk::server
