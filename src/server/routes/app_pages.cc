// The pages of apps.

#include "server/routes/app_frames.h"
#include "server/routes/routes.h"
#include "server/web/assets.h"

namespace runsdk::server {
namespace {

void SendShell(Services& services, const HttpContext& http) {
  const App app = AppOf(services, http);
  const std::string origin =
      services.access.app_origins().OriginFor(http.incoming, app.id).value_or("");
  // The shell falls back on this frame if the browser cannot use the app's origin.
  const OpaqueFrame frame = OpenOpaqueFrame(services, http, app);
  std::string html(Asset("shell.html"));
  html.replace(html.find("TICKET"), 6, frame.ticket);
  html.replace(html.find("APP_ID"), 6, app.id);
  html.replace(html.find("APP_ORIGIN"), 10, origin);
  Reply reply = PageReply(std::move(html), frame.sources, origin);
  // The app's origin knows the shell by its Referer.
  reply.headers["referrer-policy"] = "strict-origin";
  http.Send(std::move(reply));
}

}  // namespace

void AddAppPageRoutes(Services& services) {
  Router& router = services.router;
  for (const char* path : {"/apps/{app}", "/apps/{app}/"})
    router.Add(
        {"GET", path, Permission::kRunOrDecide, services.Bind(SendShell), true, SignedOutReply});
}

}  // namespace runsdk::server
