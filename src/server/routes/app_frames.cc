// A frame with an opaque origin sends no cookie. So its pages, and all data, come through the
// shell. Only scripts, styles and other files that a page loads have addresses of their own, which
// contain a ticket. A ticket works while its shell holds a lease and its session lasts.

#include "server/routes/app_frames.h"

#include <algorithm>

#include "server/auth/hashes.h"
#include "server/routes/app_files.h"
#include "server/web/assets.h"

namespace runsdk::server {
namespace {

// The shell renews its lease each minute, and ends it when it is closed.
constexpr std::chrono::milliseconds kLeaseTime = std::chrono::minutes(5);

struct FrameLease {
  std::string app_id{};
  Credential credential{};
  Time until{};
};
RUNSDK_STRUCT(FrameLease, app_id, credential, until)

// A lease's key is the hash of its ticket.
Space<FrameLease> FrameLeases(Services& services) { return {services.runtime, "serve frames"}; }

// Checks the characters of a ticket, which is put into headers and style sheets.
void CheckTicket(const std::string& ticket) {
  const auto is_plain = [](char one) {
    return std::isalnum(static_cast<unsigned char>(one)) != 0 || one == '.' || one == '_' ||
           one == '-';
  };
  if (!std::ranges::all_of(ticket, is_plain)) throw NotFound("there is no such frame");
}

std::string FrameSources(Services& services, const HttpContext& http, const std::string& ticket) {
  std::string sources;
  for (const std::string& origin : services.access.OriginsOf(http.incoming))
    sources += " " + origin + "/frames/" + ticket + "/";
  return sources;
}

void ChangeFrameLease(Services& services, const HttpContext& http) {
  const App app = AppOf(services, http);
  const std::string& ticket = http.steps[1];
  // By now, the cookie may be that of another person, with an app of the same name.
  if (!ticket.starts_with(app.id + ".") || ticket.size() < app.id.size() + 65)
    throw Forbidden("this page is that of another app; open it again");
  const Space<FrameLease> leases = FrameLeases(services).OwnedBy(app.owner.ToOwner());
  ItemChange change = leases.Remove(HashOf(ticket));
  if (http.incoming.method == "PUT") {
    change = leases.Put(HashOf(ticket),
                        {.app_id = app.id,
                         .credential = services.access.CredentialOf(http.incoming, http.who),
                         .until = WallTime() + kLeaseTime});
    change.ttl_ms = kLeaseTime.count();
  }
  leases.Apply({change});
  http.Send({.status = 204});
}

App AppOfTicket(Services& services, const HttpContext& http, const std::string& ticket) {
  const Tokens& tokens = services.access.tokens();
  const auto lease = FrameLeases(services).Find(HashOf(ticket));
  const bool is_held =
      lease && lease->data.until > WallTime() && tokens.HolderOf(lease->data.credential);
  const std::optional<App> app =
      is_held ? services.apps.apps().FindById(lease->data.app_id) : std::nullopt;
  if (!app) {
    services.access.ChargeAddress(http.incoming);
    throw Unauthenticated("this address is no longer good; open the app again");
  }
  services.access.Charge("pages of " + app->id);
  return *app;
}

// The loader is the same for every app and path, and so it needs no lease.
Reply LoaderReply(const std::string& own) {
  return {.headers = {{"content-type", "text/html; charset=utf-8"},
                      {"content-security-policy",
                       "sandbox allow-scripts allow-forms allow-modals allow-pointer-lock; "
                       "default-src data: blob:" +
                           own + "; script-src 'unsafe-inline' 'unsafe-eval' data: blob:" + own +
                           "; style-src 'unsafe-inline' data: blob:" + own +
                           "; connect-src data: blob:; frame-src 'none'; object-src 'none'; "
                           "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"},
                      {"cross-origin-resource-policy", "cross-origin"},
                      {"referrer-policy", "no-referrer"},
                      {"x-dns-prefetch-control", "off"}},
          .body = "<!doctype html><script>" + std::string(Asset("frame.js")) +
                  // With a name of its own, its lines are not taken for those of the page.
                  "//# sourceURL=runsdk-loader</script>"};
}

// Puts `prefix` before each absolute path that follows `url(` or `@import`.
std::string WithPrefixedPaths(std::string_view css, const std::string& prefix) {
  std::string result;
  size_t done = 0;
  for (size_t at = 1; (at = css.find('/', at)) != std::string::npos; ++at) {
    const std::string_view before = css.substr(0, css.find_last_not_of(" \t\r\n\"'", at - 1) + 1);
    const std::string word =
        LowerCase(std::string(before.substr(before.size() - std::min<size_t>(before.size(), 7))));
    const std::string_view path = css.substr(at);
    if ((!word.ends_with("url(") && word != "@import") || path.starts_with("//") ||
        path.starts_with("/*"))
      continue;
    result.append(css.substr(done, at - done)).append(prefix);
    done = at;
  }
  return result.append(css.substr(done));
}

Reply PublicFileReply(Services& services, const App& app, const std::string& path) {
  Reply reply = AppFileReply(*services.apps.FilesOf(app), path, "/");
  if (reply.status == 404) services.apps.log().NoteMissingFile(app, "GET", "/" + path);
  reply.headers["runsdk-version"] = std::to_string(app.version);
  return reply;
}

void SendFrameFile(Services& services, const HttpContext& http) {
  const std::string& ticket = http.steps[0];
  CheckTicket(ticket);
  const std::string destination = http.incoming.Header("sec-fetch-dest");
  if (destination == "document") throw Forbidden("the page of an app is only for its frame");
  // Over plain HTTP, only the Accept header shows that a browser wants a page.
  if (destination == "iframe" || http.incoming.Header("accept").starts_with("text/html"))
    return http.Send(LoaderReply(FrameSources(services, http, ticket)));
  Reply reply = PublicFileReply(services, AppOfTicket(services, http, ticket), http.steps[1]);
  const std::string type = reply.headers["content-type"];
  // The page for a missing file would list the app's pages.
  if (reply.status != 200) throw NotFound("the app has no file " + Quoted(http.steps[1]));
  if (type.starts_with("text/html")) throw Forbidden("the page of an app is only for its frame");
  if (type.starts_with("text/css")) reply.body = WithPrefixedPaths(reply.body, "/frames/" + ticket);
  reply.headers["access-control-allow-origin"] = "*";
  reply.headers["cross-origin-resource-policy"] = "cross-origin";
  http.Send(std::move(reply));
}

void SendFileToShell(Services& services, const HttpContext& http) {
  http.Send(PublicFileReply(services, AppOf(services, http), http.steps[1]));
}

}  // namespace

OpaqueFrame OpenOpaqueFrame(Services& services, const HttpContext& http, const App& app) {
  const std::string ticket = app.id + "." + RandomHex();
  return {.ticket = ticket, .sources = FrameSources(services, http, ticket)};
}

void AddAppFrameRoutes(Services& services) {
  Router& router = services.router;
  for (const char* method : {"PUT", "DELETE"})
    router.Add({method, "/apps/{app}/frames/{ticket}", Permission::kRunOrDecide,
                services.Bind(ChangeFrameLease)});
  router.Add({"GET", "/apps/{app}/files/{path...}", Permission::kRunOrDecide,
              services.Bind(SendFileToShell)});
  router.Add(
      {"GET", "/frames/{ticket}/{path...}", Permission::kNone, services.Bind(SendFrameFile), true});
}

}  // namespace runsdk::server
