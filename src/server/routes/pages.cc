// The inbox's files, and the page that ends the login of an MCP server.

#include "server/routes/routes.h"
#include "server/web/assets.h"

namespace runsdk::server {
namespace {

void AddAsset(Router& router, const std::string& path, const char* type) {
  router.Add({"GET", path, Permission::kNone, [path, type](const HttpContext& http) {
                http.Send({.headers = {{"content-type", type}},
                           .body = std::string(Asset(path.substr(path.rfind('/') + 1)))});
              }});
}

}  // namespace

Reply PageReply(std::string html, const std::string& frames, const std::string& app_origin) {
  const std::string app = app_origin.empty() ? "" : " " + app_origin;
  return {.headers = {{"content-type", "text/html; charset=utf-8"},
                      {"content-security-policy",
                       "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
                       "connect-src 'self'" +
                           app +
                           "; base-uri 'none'; "
                           "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for "
                           "'script'; frame-src " +
                           frames + app},
                      {"cross-origin-opener-policy", "same-origin"}},
          .body = std::move(html)};
}

Reply SignedOutReply() {
  Reply reply = PageReply(std::string(Asset("inbox.html")));
  reply.status = 401;
  reply.headers["www-authenticate"] = "Bearer";
  return reply;
}

void AddPageRoutes(Services& services) {
  Router& router = services.router;
  router.Add(
      {"GET", "/", Permission::kView,
       [](const HttpContext& http) { http.Send(PageReply(std::string(Asset("inbox.html")))); },
       true, SignedOutReply});
  AddAsset(router, "/assets/inbox.js", "text/javascript");
  AddAsset(router, "/assets/shell.js", "text/javascript");
  // A service worker sees only the pages beside it and below it.
  router.Add({"GET", "/retry.js", Permission::kNone, [](const HttpContext& http) {
                http.Send({.headers = {{"content-type", "text/javascript"},
                                       {"content-security-policy",
                                        "default-src 'none'; connect-src 'self'"}},
                           .body = std::string(Asset("retry.js"))});
              }});
  AddAsset(router, "/assets/inbox.css", "text/css");
  AddAsset(router, "/v1/openapi.json", "application/json");
  router.Add({"GET", kLoginPath, Permission::kNone,
              [&](const HttpContext& http) {
                services.access.ChargeAddress(http.incoming);
                FinishMcpLogin(services.runtime, http.incoming.path + "?" + http.incoming.query);
                http.Send(
                    TextReply(200, "You are logged in. Go back to the inbox, and say so there.\n"));
              },
              true});
}

}  // namespace runsdk::server
