// What an app's own origin answers. docs/app-pages.md gives the rules that this file enforces.

#include <algorithm>

#include "server/auth/app_pass.h"
#include "server/routes/app_files.h"
#include "server/routes/routes.h"
#include "server/web/assets.h"

namespace runsdk::server {
namespace {

// With this prefix, the page of another app cannot set the cookie through their common domain.
constexpr char kPassCookie[] = "__Host-runsdk-app";
// No file of an app has a name that starts with a dot.
constexpr char kPassPath[] = "/.runsdk/pass";
constexpr char kFrameScriptPath[] = "/.runsdk/frame.js";
// Only the proxy knows when its user signs out. The shell renews the pass while it is open.
constexpr std::chrono::minutes kProxiedPassTime(15);

// A nested frame is not allowed even from the app's own origin. It could hold an error page of the
// proxy, which has no policy, and the app could then run a script in that page.
constexpr char kAppPagePolicy[] =
    "sandbox allow-scripts allow-same-origin allow-forms allow-modals allow-downloads "
    "allow-pointer-lock; default-src 'self' data: blob:; "
    "script-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' data: blob: 'unsafe-inline'; frame-src 'none'; object-src 'none'; "
    "form-action 'self'; base-uri 'self'; frame-ancestors ";

bool IsForAppFrame(const Incoming& incoming) {
  return incoming.Header("sec-fetch-dest") == "iframe";
}

bool IsAttachment(const Reply& reply) {
  const auto found = reply.headers.find("content-disposition");
  return found != reply.headers.end() && LowerCase(found->second).starts_with("attachment");
}

void IssuePass(Services& services, const HttpContext& http) {
  const App app = AppOf(services, http);
  AppPass pass{.shell = http.incoming.Header("origin"),
               .credential = services.access.CredentialOf(http.incoming, http.who)};
  if (pass.shell.empty()) throw Forbidden("a pass is only for the page that frames an app");
  pass.expires_at =
      WallTime() +
      (pass.credential.proxied ? kProxiedPassTime : std::chrono::milliseconds(Tokens::kSessionMs));
  http.SendJson(Value::Object({{"pass", pass.Signed(app.secret)}}));
}

// The shell posts a pass, and then asks with a GET whether the browser has kept the cookie.
void TakePass(const HttpContext& http, const AppPass& pass) {
  if (http.incoming.Header("origin") != pass.shell)
    throw Forbidden("the page of another origin has sent this");
  Reply reply{.status = 204,
              .headers = {{"access-control-allow-origin", pass.shell},
                          {"access-control-allow-credentials", "true"}}};
  // Browsers that block the cookies of other sites in a frame still keep a partitioned one.
  if (http.incoming.method == "POST")
    reply.headers["set-cookie"] = kPassCookie + ("=" + http.incoming.body) +
                                  "; Path=/; Secure; HttpOnly; SameSite=None; Partitioned";
  http.Send(std::move(reply));
}

// The cookie also comes with what other apps and other pages of the shell's site send.
void CheckSenderToApp(const Incoming& incoming, const AppPass& pass) {
  const bool is_from_shell = incoming.method == "GET" && IsForAppFrame(incoming) &&
                             incoming.Header("referer").starts_with(pass.shell + "/");
  if (!is_from_shell && incoming.Header("sec-fetch-site") != "same-origin")
    throw Forbidden("the page of another origin has sent this");
  // A service worker could answer with a page that has no policy.
  if (incoming.headers.contains("service-worker"))
    throw Forbidden("an app cannot have a service worker");
}

// Handlers give addresses on the server's origin, under `base`.
void RedirectOnAppOrigin(Reply& reply, const Incoming& incoming, const std::string& base) {
  const auto found = reply.headers.find("location");
  if (found != reply.headers.end()) {
    std::string& location = found->second;
    if (location.starts_with(base))
      location.erase(0, base.size() + (location[base.size()] == '#' ? 1 : 0));
  } else if (reply.status / 100 == 3 && reply.body.empty() && IsForAppFrame(incoming)) {
    reply = NoticePage(502, "This leads out of the app",
                       "The server module redirected to an address that is not the app's.");
  }
}

// Every reply gets the policy, since a page can open any of them as a document or as a worker.
void ConfineToApp(Reply& reply, const Incoming& incoming, const std::string& shell,
                  int64_t version) {
  reply.headers["content-security-policy"] = kAppPagePolicy + shell;
  reply.headers["origin-agent-cluster"] = "?1";
  reply.headers["x-dns-prefetch-control"] = "off";
  // CheckSenderToApp needs the shell's origin after a redirect too.
  reply.headers["referrer-policy"] = "strict-origin-when-cross-origin";
  const auto type = reply.headers.find("content-type");
  if (IsForAppFrame(incoming) && !IsAttachment(reply) && type != reply.headers.end() &&
      LowerCase(type->second).starts_with("text/html"))
    InsertFirstScript(reply.body, std::string("<script src=") + kFrameScriptPath +
                                      " data-version=" + std::to_string(version) + "></script>");
}

void RefuseWithoutPass(Services& services, const HttpContext& http) {
  services.access.ChargeAddress(http.incoming);
  if (!IsForAppFrame(http.incoming))
    throw Unauthenticated("the session has ended, or the app is gone; open the app again");
  Reply page = NoticePage(401, "This app is closed",
                          "Your session has ended, or the app is gone. Reload to open it again.");
  // The shell's origin is not known here, and the page is the same for everyone.
  page.headers["content-security-policy"] =
      "sandbox; default-src 'none'; style-src 'unsafe-inline'";
  http.Send(std::move(page));
}

Reply OwnFileReply(Services& services, const Incoming& incoming, const App& app) {
  services.access.Charge("pages of " + app.id);
  if (incoming.path == kFrameScriptPath)
    return {.headers = {{"content-type", "text/javascript; charset=utf-8"}},
            .body = std::string(Asset("frame.js"))};
  if (incoming.method != "GET" && incoming.method != "HEAD") {
    services.apps.log().NoteMissingFile(app, incoming.method, incoming.path);
    Reply page = NoticePage(405, "Nothing here takes this request",
                            "The page sent a " + incoming.method + " to " + Quoted(incoming.path) +
                                ". The server module gets only the paths that start with /api/.");
    page.headers["allow"] = "GET, HEAD";
    return page;
  }
  Reply reply = AppFileReply(*services.apps.FilesOf(app), incoming.path.substr(1), "/");
  if (reply.status == 404) services.apps.log().NoteMissingFile(app, "GET", incoming.path);
  // With no-store, Firefox would empty a form to which the person goes back after a refusal.
  if (reply.status == 200 && reply.headers["content-type"].starts_with("text/html"))
    reply.headers["cache-control"] = "private, max-age=0";
  return reply;
}

void ServeAppOrigin(Services& services, HttpContext& http) {
  const Incoming& incoming = http.incoming;
  // In a tab of its own, a page could go wherever it likes.
  if (incoming.Header("sec-fetch-dest") == "document")
    return http.Send(TextReply(403,
                               "The pages of an app open only in its frame. Open the app from "
                               "Apps, in the inbox.\n"));
  const bool is_for_pass = incoming.path == kPassPath;
  const std::string text =
      is_for_pass && incoming.method == "POST" ? incoming.body : CookieOf(incoming, kPassCookie);
  const std::optional<App> app = text.empty() || text.size() > 4000
                                     ? std::nullopt
                                     : services.apps.apps().FindById(http.app_id);
  const std::optional<AppPass> pass = app ? AppPass::Read(text, app->secret) : std::nullopt;
  const std::optional<Identity> who =
      pass ? services.access.tokens().HolderOf(pass->credential) : std::nullopt;
  if (!app || !pass || !who) return RefuseWithoutPass(services, http);
  if (is_for_pass) return TakePass(http, *pass);
  CheckSenderToApp(incoming, *pass);

  http.who = *who;
  const auto confine = [&incoming, shell = pass->shell, version = app->version](Reply& reply) {
    ConfineToApp(reply, incoming, shell, version);
  };
  http.finish = [&incoming, confine, base = "/apps/" + app->name](Reply& reply) {
    RedirectOnAppOrigin(reply, incoming, base);
    confine(reply);
  };
  if (services.router.ServeOnApp(http, app->name)) return;

  http.finish = confine;
  http.Send(OwnFileReply(services, incoming, *app));
}

}  // namespace

void AddAppOriginRoutes(Services& services) {
  services.router.Add(
      {"POST", "/apps/{app}/pass", Permission::kRunOrDecide, services.Bind(IssuePass)});
  services.router.SendAppOriginsTo(
      [&services](HttpContext& http) { ServeAppOrigin(services, http); });
}

}  // namespace runsdk::server
