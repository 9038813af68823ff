// Reading the log of an app, and adding what its pages report.

#include "server/routes/routes.h"

namespace runsdk::server {
namespace {

void SendAppLog(Services& services, const HttpContext& http) {
  LogQuery query{.limit = http.Limit()};
  const std::string errors = http.incoming.Parameter("errors").value_or("false");
  if (errors != "true" && errors != "false") throw BadRequest("errors is true or false");
  query.errors = errors == "true";
  if (http.incoming.Parameter("version")) query.version = http.Number("version", 1, 1, INT32_MAX);
  http.SendJson(ShapeOf(services.apps.log().Read(AppOf(services, http), query)));
}

void TakePageReports(Services& services, const HttpContext& http, Throttle& throttle) {
  static constexpr size_t kMaxReports = 50;
  static constexpr size_t kMaxBytes = size_t{512} << 10;
  const App app = AppOf(services, http);
  throttle.Pass(app.id);
  if (http.incoming.body.size() > kMaxBytes)
    throw Error(code::kSizeLimit, "the reports of a page may have at most 512 KiB");
  const auto reports = http.Body<std::vector<PageReport>>();
  if (reports.size() > kMaxReports) throw BadRequest("send at most 50 reports at once");
  services.apps.log().NoteReports(app, *services.apps.FilesOf(app), reports);
  http.Send({.status = 204});
}

}  // namespace

void AddAppLogRoutes(Services& services) {
  static constexpr int64_t kPostsPerSecond = 5;
  services.router.Add(
      {"GET", "/v1/apps/{app}/logs", Permission::kRunOrDecide, services.Bind(SendAppLog)});
  services.router.Add(
      {"POST", "/v1/apps/{app}/logs", Permission::kRunOrDecide,
       [&services, throttle = std::make_shared<Throttle>(kPostsPerSecond)](
           const HttpContext& http) { TakePageReports(services, http, *throttle); }});
}

}  // namespace runsdk::server
