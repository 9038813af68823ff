#include "server/routes/app_frames.h"

#include <algorithm>
#include <charconv>

#include "server/auth/hashes.h"
#include "server/web/assets.h"

namespace runsdk::server {
namespace {

// A frame has an opaque origin, and so sends no cookie. This lets it have the files in public/
// alone.
std::string TicketFor(const App& app, int64_t until_ms) {
  const std::string claim = app.id + "." + std::to_string(until_ms);
  return claim + "." + MacOf(app.secret, "frame " + claim);
}

std::string FrameSources(Services& services, const HttpContext& http, const std::string& ticket) {
  std::string sources;
  for (const std::string& origin : services.access.OriginsOf(http.incoming))
    sources += " " + origin + "/frames/" + ticket + "/";
  return sources;
}

// Before any script of the page, but after its doctype.
std::string WithBridge(std::string html) {
  const size_t start = std::min(html.find_first_not_of(" \t\r\n"), html.size());
  const size_t at = LowerCase(html.substr(start, 9)) == "<!doctype" ? html.find('>') + 1 : 0;
  return html.insert(at, "<script>" + std::string(Asset("frame.js")) + "</script>");
}

void SendFrameFile(Services& services, const HttpContext& http) {
  const std::string& ticket = http.steps[0];
  const size_t dot = std::min(ticket.find('.'), ticket.size() - 1);
  int64_t until_ms = 0;
  std::from_chars(ticket.data() + dot + 1, ticket.data() + ticket.size(), until_ms);
  const std::optional<App> app =
      dot == 0 ? std::nullopt : services.apps.apps().FindById(ticket.substr(0, dot));
  if (!app || !internal::EqualInConstantTime(ticket, TicketFor(*app, until_ms)) ||
      until_ms < WallTime().time_since_epoch().count() ||
      services.access.tokens().IsRevoked(app->owner.scope, app->owner.principal))
    throw HttpError(401, "UNAUTHENTICATED", "this address is no longer good; open the app again");
  services.access.Charge("pages of " + app->id);
  // On its own, a page could go wherever it likes.
  if (http.incoming.Header("sec-fetch-dest") == "document")
    throw Forbidden("the page of an app is only for its frame");
  std::string path = "public/" + DecodePath(http.steps[1]);
  if (path.ends_with('/')) path += "index.html";
  const std::shared_ptr<const AppFiles> files = services.apps.FilesOf(*app);
  if (!files->contains(path)) throw NotFound("the app has no file " + Quoted(path));
  const std::string type = ContentTypeOf(path);
  const std::string own = FrameSources(services, http, ticket);
  const std::string bytes = BytesOf(files->at(path));
  http.Send(
      {.headers =
           {{"content-type", type},
            {"content-security-policy",
             "sandbox allow-scripts allow-forms; default-src 'none'; script-src 'unsafe-inline'" +
                 own + "; style-src 'unsafe-inline'" + own + "; img-src data: blob:" + own +
                 "; media-src data: blob:" + own + "; font-src data:" + own +
                 "; worker-src 'none'; form-action 'none'; base-uri 'none'; frame-ancestors "
                 "'self'"},
            {"access-control-allow-origin", "*"},
            {"cross-origin-resource-policy", "cross-origin"},
            {"referrer-policy", "no-referrer"},
            {"x-dns-prefetch-control", "off"}},
       .body = type.starts_with("text/html") ? WithBridge(bytes) : bytes});
}

}  // namespace

OpaqueFrame OpenOpaqueFrame(Services& services, const HttpContext& http, const App& app) {
  const std::string ticket =
      TicketFor(app, (WallTime() + std::chrono::hours(24)).time_since_epoch().count());
  return {.ticket = ticket, .sources = FrameSources(services, http, ticket)};
}

void AddAppFrameRoutes(Services& services) {
  services.router.Add(
      {"GET", "/frames/{ticket}/{path...}", Permission::kNone, services.Bind(SendFrameFile), true});
}

}  // namespace runsdk::server
