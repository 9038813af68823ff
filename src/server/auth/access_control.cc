#include "server/auth/access_control.h"

#include <algorithm>
#include <ranges>

#include "base/text/strings.h"
#include "server/auth/hashes.h"
#include "server/auth/oidc.h"

namespace runsdk::server {
namespace {

using internal::Address;
using internal::Network;

std::vector<std::string> ListedIn(const std::string& text, char between) {
  std::vector<std::string> list;
  for (const std::string_view piece : internal::Split(text, between)) {
    if (const std::string_view one = internal::Trim(piece); !one.empty()) list.emplace_back(one);
  }
  return list;
}

std::string BearerTokenOf(const Incoming& incoming) {
  const std::vector<std::string> words = ListedIn(incoming.Header("authorization"), ' ');
  return words.size() == 2 && LowerCase(words[0]) == "bearer" ? words[1] : "";
}

bool IsAuthority(std::string_view text) {
  return !text.empty() &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.:[]") == std::string::npos;
}

std::string NameIn(const std::string& authority) {
  return authority.starts_with('[') ? authority.substr(1, authority.find(']') - 1)
                                    : authority.substr(0, authority.find(':'));
}

std::string OriginOfUrl(const std::string& given) {
  if (given.empty()) return "";
  std::string url = LowerCase(given);
  if (url.ends_with('/')) url.pop_back();
  const bool is_secure = url.starts_with("https://");
  if ((!is_secure && !url.starts_with("http://")) || !IsAuthority(url.substr(url.find("//") + 2)))
    throw Error(code::kInvalidOption,
                "the URL of the server is as in https://inbox.example.com, with no path");
  if (url.ends_with(is_secure ? ":443" : ":80")) url.resize(url.rfind(':'));
  return url;
}

const char* RolesWith(Permission permission) {
  if (permission == Permission::kRunByMcp) return "mcp, runner or admin";
  if (permission == Permission::kRun) return "runner or admin";
  if (permission == Permission::kView) return "viewer, runner, approver or admin";
  if (permission == Permission::kDecide) return "approver or admin";
  return permission == Permission::kAdminister ? "admin" : "runner, approver or admin";
}

void RequirePermission(const Identity& who, Permission permission) {
  if (!who.Has(permission))
    throw Forbidden(std::string("this needs the role ") + RolesWith(permission));
}

// An agent's token may bear its user's name, and must not crowd them out.
std::string RateKeyOf(const Identity& who) {
  return KeyOf(who) + std::string(Value(who.roles).text());
}

}  // namespace

AccessControl::AccessControl(Runtime& runtime, const AccessOptions& options,
                             const std::string& local_url)
    : tokens_(runtime),
      url_(OriginOfUrl(options.url)),
      app_origins_(options.app_domain, url_, local_url),
      // The ports of one host share their cookies.
      cookie_name_(
          url_.starts_with("https")
              ? "__Host-runsdk"
              : "runsdk" + (url_.empty() ? "-" + local_url.substr(local_url.rfind(':') + 1) : "")),
      oidc_(options.oidc
                ? std::make_unique<Oidc>(runtime, *options.oidc, url_.empty() ? local_url : url_)
                : nullptr),
      throttle_(options.requests_per_second) {
  for (const std::string& text : options.proxies) {
    const std::optional<Network> network = Network::Parse(text);
    if (!network)
      throw Error(code::kInvalidOption, "the proxy " + Quoted(text) +
                                            " is no address, and no network such as 10.0.0.0/8");
    proxies_.push_back(*network);
  }
}

AccessControl::~AccessControl() = default;

void AccessControl::CheckHost(const Incoming& incoming) const {
  const std::string host = LowerCase(incoming.Header("host"));
  const std::string name = NameIn(host);
  const bool is_ours = name == "localhost" || Address::Parse(name) ||
                       (!url_.empty() && name == NameIn(url_.substr(url_.find("//") + 2)));
  if (!IsAuthority(host) || !is_ours)
    throw Forbidden("this server does not go by the name " + Quoted(host) +
                    "; start it with --url");
}

std::vector<std::string> AccessControl::OriginsOf(const Incoming& incoming) const {
  const std::string host = LowerCase(incoming.Header("host"));
  if (url_.empty()) return {"http://" + host};
  if (NameIn(host) == NameIn(url_.substr(url_.find("//") + 2))) return {url_};
  return {url_, "http://" + host};
}

void AccessControl::CheckOrigin(const Incoming& incoming) const {
  const std::string site = incoming.Header("sec-fetch-site");
  const bool is_foreign = incoming.headers.contains("origin") &&
                          std::ranges::count(OriginsOf(incoming), incoming.Header("origin")) == 0;
  if (is_foreign || (!site.empty() && site != "same-origin" && site != "none"))
    throw Forbidden("the page of another origin has sent this");
}

bool AccessControl::IsFromProxy(const Incoming& incoming) const {
  const std::optional<Address> peer = Address::Parse(incoming.peer);
  return peer &&
         std::ranges::any_of(proxies_, [&](const Network& proxy) { return proxy.Has(*peer); });
}

std::optional<Identity> AccessControl::Identify(const Incoming& incoming,
                                                Permission permission) const {
  try {
    return Authenticate(incoming, permission);
  } catch (const HttpError&) {
    return std::nullopt;
  }
}

Identity AccessControl::Authenticate(const Incoming& incoming, Permission permission) const {
  const auto whose = [](const std::optional<AccessToken>& token) {
    if (!token)
      throw Unauthenticated(
          "this needs a token that has not expired, as Authorization: Bearer TOKEN; "
          "`runsdk token create` makes one");
    return token->who;
  };
  const std::string bearer = BearerTokenOf(incoming);
  if (bearer.starts_with("rsk_")) return whose(tokens_.Find(bearer));
  // An agent may hold its user's access token, so that token counts on no other route.
  if (permission == Permission::kRunByMcp)
    return oidc_ && !bearer.empty() ? oidc_->IdentifyAgent(bearer) : whose(std::nullopt);
  if (incoming.headers.contains("x-forwarded-user") && IsFromProxy(incoming)) {
    Identity who{.name = incoming.Header("x-forwarded-user"),
                 .roles = ListedIn(incoming.Header("x-forwarded-roles"), ','),
                 .scope = incoming.Header("x-forwarded-scope")};
    // A proxy that adds its header to that of the client gives two.
    if ((who.name + who.home()).find(',') != std::string::npos ||
        !Result<bool>::Of([&] { return who.Check(), true; }).ok())
      throw Forbidden(
          "the proxy must give one X-Forwarded-User, and X-Forwarded-Roles with runner, approver, "
          "viewer or admin");
    return who;
  }
  const std::string session = SessionOf(incoming);
  return whose(session.empty() ? std::nullopt : tokens_.FindBySession(session));
}

void AccessControl::ChargeAddress(const Incoming& incoming) {
  const std::vector<std::string> hops = ListedIn(incoming.Header("x-forwarded-for"), ',');
  Charge("from " +
         (!hops.empty() && IsFromProxy(incoming) ? hops.back().substr(0, 64) : incoming.peer));
}

Identity AccessControl::Admit(const Incoming& incoming, Permission permission) {
  if (permission == Permission::kNone) return {};
  Identity who;
  try {
    who = Authenticate(incoming, permission);
  } catch (const HttpError&) {
    ChargeAddress(incoming);
    throw;
  }
  throttle_.Pass(RateKeyOf(who));
  // A browser adds a cookie, or what a proxy goes by, to whatever a page sends.
  const bool has_token =
      permission == Permission::kRunByMcp || BearerTokenOf(incoming).starts_with("rsk_");
  if (incoming.method != "GET" && incoming.method != "HEAD" && !has_token &&
      !incoming.headers.contains("origin"))
    throw Forbidden("without a token, this needs an Origin");
  if (!has_token && incoming.headers.contains("x-forwarded-user") && IsFromProxy(incoming))
    tokens_.NoteProxied(who);
  RequirePermission(who, permission);
  return who;
}

void AccessControl::AdmitKnown(const Identity& who, Permission permission) {
  throttle_.Pass(RateKeyOf(who));
  RequirePermission(who, permission);
}

Credential AccessControl::CredentialOf(const Incoming& incoming, const Identity& who) const {
  if (const std::string bearer = BearerTokenOf(incoming); bearer.starts_with("rsk_"))
    return {.token = HashOf(bearer)};
  if (incoming.headers.contains("x-forwarded-user") && IsFromProxy(incoming))
    return {.proxied = who};
  return {.session = HashOf(SessionOf(incoming))};
}

std::string AccessControl::Challenge(const Incoming& incoming, Permission permission) const {
  if (permission != Permission::kRunByMcp || !oidc_) return "Bearer";
  return "Bearer " + oidc_->Challenge() +
         (BearerTokenOf(incoming).empty() ? "" : R"(, error="invalid_token")");
}

std::string AccessControl::SessionOf(const Incoming& incoming) const {
  return CookieOf(incoming, cookie_name_);
}

std::string AccessControl::CookieFor(const std::string& session) const {
  return cookie_name_ + "=" + session + "; Path=/; HttpOnly; SameSite=Strict; Max-Age=" +
         std::to_string(session.empty() ? 0 : Tokens::kSessionMs / 1000) +
         (url_.starts_with("https") ? "; Secure" : "");
}

std::string AccessControl::SignInSecretOf(const Incoming& incoming) const {
  const std::string secret = CookieOf(incoming, cookie_name_ + "-signin");
  const bool is_ours =
      secret.size() == 64 && secret.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_ours ? secret : "";
}

std::string AccessControl::SignInCookieFor(const std::string& secret) const {
  // The browser returns from the provider's site, and would leave out a cookie that is Strict.
  return cookie_name_ + "-signin=" + secret + "; Path=/; HttpOnly; SameSite=Lax; Max-Age=1800" +
         (url_.starts_with("https") ? "; Secure" : "");
}

std::string CookieOf(const Incoming& incoming, const std::string& name) {
  for (const std::string& cookie : ListedIn(incoming.Header("cookie"), ';')) {
    if (cookie.starts_with(name + "=")) return cookie.substr(name.size() + 1);
  }
  return "";
}

std::string KeyOf(const Identity& who) {
  return std::string(Value::Array({who.home(), who.name}).text());
}

}  // namespace runsdk::server
