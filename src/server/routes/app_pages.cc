// The pages of apps.

#include "server/routes/app_frames.h"
#include "server/routes/routes.h"
#include "server/web/assets.h"

namespace runsdk::server {
namespace {

void SendShell(Services& services, const HttpContext& http) {
  const OpaqueFrame frame = OpenOpaqueFrame(services, http, AppOf(services, http));
  std::string html(Asset("shell.html"));
  html.replace(html.find("TICKET"), 6, frame.ticket);
  http.Send(PageReply(std::move(html), frame.sources));
}

}  // namespace

void AddAppPageRoutes(Services& services) {
  Router& router = services.router;
  for (const char* path : {"/apps/{app}", "/apps/{app}/"})
    router.Add(
        {"GET", path, Permission::kRunOrDecide, services.Bind(SendShell), true, SignedOutReply});
}

}  // namespace runsdk::server
