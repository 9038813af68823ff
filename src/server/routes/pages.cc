// The inbox's files, and signing in.

#include "server/web/assets.h"
#include "server/routes/routes.h"

namespace runsdk::server {
namespace {

struct SessionBody {
  std::string token;
};
RUNSDK_STRUCT(SessionBody, token)

Reply TextReply(int status, std::string text) {
  return {.status = status,
          .headers = {{"content-type", "text/plain; charset=utf-8"}},
          .body = std::move(text)};
}

void AddAsset(Router& router, const std::string& path, const char* type) {
  router.Add({"GET", path, Need::kNothing, [path, type](const Visit& visit) {
                visit.Send({.headers = {{"content-type", type}},
                            .body = std::string(Asset(path.substr(path.rfind('/') + 1)))});
              }});
}

void FollowLink(Site& site, const Visit& visit) {
  site.guard.ChargeAddress(visit.incoming);
  const std::string code = visit.incoming.Parameter("code").value_or("");
  // Any site can lead here. With a token, one address could sign browsers in again and again.
  const bool is_refused = visit.incoming.method == "HEAD" || site.guard.tokens().Find(code);
  const auto session = is_refused ? std::nullopt : site.guard.tokens().OpenSession(code);
  if (!session)
    return visit.Send(TextReply(401,
                                "This link has been used, or has expired. `runsdk token create "
                                "NAME --role ROLE --link` makes another.\n"));
  visit.Send({.status = 303,
              .headers = {{"location", "/"}, {"set-cookie", site.guard.CookieFor(*session)}}});
}

}  // namespace

Reply PageReply(std::string html, const std::string& frames) {
  return {.headers = {{"content-type", "text/html; charset=utf-8"},
                      {"content-security-policy",
                       "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
                       "connect-src 'self'; base-uri 'none'; "
                       "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for "
                       "'script'; frame-src " +
                           frames},
                      {"cross-origin-opener-policy", "same-origin"}},
          .body = std::move(html)};
}

Reply SignedOutReply() {
  Reply reply = PageReply(std::string(Asset("inbox.html")));
  reply.status = 401;
  reply.headers["www-authenticate"] = "Bearer";
  return reply;
}

void AddPageRoutes(Site& site) {
  Router& router = site.router;
  router.Add({"GET", "/", Need::kToSee,
              [](const Visit& visit) { visit.Send(PageReply(std::string(Asset("inbox.html")))); },
              true, SignedOutReply});
  AddAsset(router, "/assets/inbox.js", "text/javascript");
  AddAsset(router, "/assets/shell.js", "text/javascript");
  AddAsset(router, "/assets/inbox.css", "text/css");
  AddAsset(router, "/v1/openapi.json", "application/json");
  router.Add({"GET", "/signin", Need::kNothing,
              [&](const Visit& visit) { FollowLink(site, visit); }, true});
  router.Add({"GET", kLoginPath, Need::kNothing,
              [&](const Visit& visit) {
                site.guard.ChargeAddress(visit.incoming);
                FinishMcpLogin(site.runtime, visit.incoming.path + "?" + visit.incoming.query);
                visit.Send(
                    TextReply(200, "You are logged in. Go back to the inbox, and say so there.\n"));
              },
              true});
  router.Add(
      {"GET", "/v1/session", Need::kToSee, [](const Visit& visit) {
         visit.SendJson(Value::Object(
             {{"name", visit.who.name}, {"roles", visit.who.roles}, {"scope", visit.who.scope}}));
       }});
  router.Add(
      {"POST", "/v1/session", Need::kNothing, [&](const Visit& visit) {
         site.guard.ChargeAddress(visit.incoming);
         const auto session = site.guard.tokens().OpenSession(visit.Body<SessionBody>().token);
         if (!session)
           throw Refusal(401, "UNAUTHENTICATED", "there is no such token, or it has expired");
         visit.Send({.status = 204, .headers = {{"set-cookie", site.guard.CookieFor(*session)}}});
       }});
  router.Add({"DELETE", "/v1/session", Need::kToSee, [&](const Visit& visit) {
                site.guard.tokens().CloseSession(site.guard.SessionOf(visit.incoming));
                visit.Send({.status = 204, .headers = {{"set-cookie", site.guard.CookieFor("")}}});
              }});
}

}  // namespace runsdk::server
