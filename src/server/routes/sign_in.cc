// Signing in and out: with a token, with a link, and through an OpenID provider.

#include <algorithm>

#include "base/text/encoding.h"
#include "server/auth/hashes.h"
#include "server/auth/oidc.h"
#include "server/log.h"
#include "server/routes/routes.h"
#include "server/web/assets.h"

namespace runsdk::server {
namespace {

struct SessionBody {
  std::string token;
};
RUNSDK_STRUCT(SessionBody, token)

constexpr char kOidcBeginPath[] = "/signin/begin";

// The inbox's page, with a step of signing in for web/pages/sign_in.ts to show.
Reply SignInStepReply(int status, const Value& step) {
  static constexpr std::string_view kBody = "<body";
  std::string html(Asset("inbox.html"));
  html.insert(html.find(kBody) + kBody.size(),
              " data-sign-in=\"" + internal::PercentEncoded(step.text()) + "\"");
  Reply reply = PageReply(std::move(html));
  reply.status = status;
  if (status == 401) reply.headers["www-authenticate"] = "Bearer";
  return reply;
}

// Opening a link changes nothing, because the scanners of mail and chat open links too, and because
// any site can lead here. The page has a button that uses the link.
void ShowSignInLink(Services& services, const HttpContext& http) {
  services.access.ChargeAddress(http.incoming);
  const std::optional<AccessToken> link =
      services.access.tokens().FindLink(http.incoming.Parameter("code").value_or(""));
  if (link) return http.Send(SignInStepReply(200, Value::Object({{"linkOf", link->who.name}})));
  http.Send(SignInStepReply(
      401, Value::Object(
               {{"problem", "this link has been used already, or has expired"}, {"status", 401}})));
}

void ExchangeForSession(Services& services, const HttpContext& http) {
  services.access.ChargeAddress(http.incoming);
  const auto session = services.access.tokens().OpenSession(http.Body<SessionBody>().token);
  if (!session) throw Unauthenticated("there is no such token, or it has expired");
  // Otherwise the last person's apps would stay open in this browser, on their own origins.
  services.access.tokens().CloseSession(services.access.SessionOf(http.incoming));
  http.Send({.status = 204, .headers = {{"set-cookie", services.access.CookieFor(*session)}}});
}

void SignOut(Services& services, const HttpContext& http) {
  services.access.tokens().CloseSession(services.access.SessionOf(http.incoming));
  http.Send({.status = 204, .headers = {{"set-cookie", services.access.CookieFor("")}}});
}

Oidc& OidcOf(Services& services) {
  if (services.access.oidc() == nullptr)
    throw NotFound("this server has no [serve.oidc] in its configuration");
  return *services.access.oidc();
}

bool IsPageOfApp(std::string_view path) {
  static constexpr std::string_view kApps = "/apps/";
  if (path.ends_with('/')) path.remove_suffix(1);
  return path.starts_with(kApps) && path.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-",
                                                           kApps.size()) == std::string_view::npos;
}

// Returns `path` if it is a page of the inbox or of an app, and otherwise the inbox's first page.
// Another site can choose the path, so it must not lead to an app's API, where a GET may act.
std::string PageToReturnTo(const std::string& path) {
  const bool is_plain =
      path.size() <= 500 && std::ranges::all_of(path, [](char c) { return c > ' ' && c <= '~'; });
  const std::string page = path.substr(0, path.find('#'));
  return is_plain && (page == "/" || IsPageOfApp(page)) ? path : "/";
}

// Sends the reply that `step` makes, or a page that explains its failure. The step may wait for the
// provider, so it gets its own share of the threads, under a name that no scope can have.
void TakeOidcStep(Services& services, const HttpContext& http, const std::string& target,
                  std::function<Reply()> step) {
  services.access.ChargeAddress(http.incoming);
  http.threads.Submit("\nsign-in", [self = http.shared_from_this(), target, step = std::move(step),
                                    slot = services.signing_in.Take("")] {
    self->Try([&] {
      try {
        self->Send(step());
      } catch (const HttpError& error) {
        // Anyone can make up an error from the provider, and could fill the log with its text.
        if (error.status() == 403 && !self->incoming.Parameter("error"))
          Log(std::string("a sign-in was refused: ") + error.what());
        self->Send(SignInStepReply(error.status(), Value::Object({{"problem", error.what()},
                                                                  {"status", error.status()},
                                                                  {"target", target}})));
      }
    });
  });
}

void BeginOidc(Services& services, const HttpContext& http) {
  Oidc& oidc = OidcOf(services);
  const std::string target = PageToReturnTo(http.incoming.Parameter("to").value_or(""));
  TakeOidcStep(services, http, target, [&, target] {
    std::string secret = services.access.SignInSecretOf(http.incoming);
    if (secret.empty()) secret = RandomHex();
    const bool asks_again = http.incoming.Parameter("again").has_value();
    return Reply{.status = 303,
                 .headers = {{"location", oidc.Begin(secret, target, asks_again)},
                             {"set-cookie", services.access.SignInCookieFor(secret)}}};
  });
}

void FinishOidc(Services& services, const HttpContext& http) {
  Oidc& oidc = OidcOf(services);
  const std::string secret = services.access.SignInSecretOf(http.incoming);
  const std::string target = PageToReturnTo(Oidc::TargetOf(secret, http.incoming).value_or(""));
  TakeOidcStep(services, http, target, [&, secret, target] {
    const std::string session = services.access.tokens().OpenSessionFor(
        oidc.Finish(secret, http.incoming), oidc.options().session_ms);
    // The provider's site began this chain of redirects, so the browser asks for the target without
    // the new cookie. It gets SignedOutReply, whose script then has the cookie.
    return Reply{.status = 303,
                 .headers = {{"location", oidc.url() + target},
                             {"set-cookie", services.access.CookieFor(session)}}};
  });
}

void DescribeProvider(Services& services, const HttpContext& http) {
  const Oidc* oidc = services.access.oidc();
  if (oidc == nullptr) return http.SendJson(nullptr);
  // The URL is absolute, so that the cookie is set for the host to which the provider returns.
  http.SendJson(
      Value::Object({{"label", oidc->options().label}, {"url", oidc->url() + kOidcBeginPath}}));
}

}  // namespace

void AddSignInRoutes(Services& services) {
  Router& router = services.router;
  router.Add({"GET", "/signin", Permission::kNone, services.Bind(ShowSignInLink), true});
  router.Add({"GET", "/signin/provider", Permission::kNone, services.Bind(DescribeProvider)});
  router.Add({"GET", kOidcBeginPath, Permission::kNone, services.Bind(BeginOidc), true});
  router.Add({"GET", kOidcCallbackPath, Permission::kNone, services.Bind(FinishOidc), true});
  for (const std::string resource : {"", "/mcp"}) {
    router.Add({"GET", kResourceMetadataPath + resource, Permission::kNone,
                [&services, resource](const HttpContext& http) {
                  http.SendJson(OidcOf(services).ResourceMetadata(resource));
                },
                true});
  }
  router.Add(
      {"GET", "/v1/session", Permission::kView, [](const HttpContext& http) {
         http.SendJson(Value::Object(
             {{"name", http.who.name}, {"roles", http.who.roles}, {"scope", http.who.scope}}));
       }});
  router.Add({"POST", "/v1/session", Permission::kNone, services.Bind(ExchangeForSession)});
  router.Add({"DELETE", "/v1/session", Permission::kView, services.Bind(SignOut)});
}

}  // namespace runsdk::server
