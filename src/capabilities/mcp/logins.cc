#include "capabilities/mcp/logins.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>

#include "base/net/url.h"
#include "base/os/crypto.h"
#include "base/os/wall_time.h"
#include "base/text/encoding.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::mcp {
namespace {

// These three are stored: see docs/formats.md.

// What a token endpoint needs, for a code and for a refresh.
struct TokenSource {
  std::string endpoint{};
  OauthClient client{};
  std::string resource{};
  // With spaces between them.
  std::string scopes{};
  // The `oauth.scopes` of the login, if it had any. A server may grant more than it is asked for.
  std::optional<std::string> narrowed_to{};
};
RUNSDK_STRUCT(TokenSource, endpoint, client, resource, scopes, narrowed_to)

struct Tokens {
  TokenSource source{};
  std::string access{};
  std::string refresh{};
  std::optional<Time> refresh_at{};
};
RUNSDK_STRUCT(Tokens, source, access, refresh, refresh_at)

struct OpenLogin {
  McpLogin login{};
  TokenSource source{};
  std::string issuer{};
  bool names_issuer = false;
  std::string redirect_url{};
  std::string state{};
  std::string verifier{};
};
RUNSDK_STRUCT(OpenLogin, login, source, issuer, names_issuer, redirect_url, state, verifier)

using Scopes = std::set<std::string>;

std::string TokensName(const std::string& id) { return "mcp tokens " + id; }
std::string LoginName(const std::string& id) { return "mcp login " + id; }

template <class Stored>
std::optional<Stored> Recall(Runtime& runtime, const std::string& name,
                             const std::optional<Owner>& owner) {
  return runtime.Secret(name, owner).get().As<std::optional<Stored>>();
}

Scopes ScopesIn(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

Scopes ConfiguredScopes(const McpServer& server) {
  return ScopesIn(Join(server.oauth.scopes, " "));
}

// Tokens are kept by the server's address, so they can be those of a login with wider scopes. Such
// tokens do not count.
std::optional<Tokens> RecallTokens(Runtime& runtime, const std::string& id, const Identity& who,
                                   const McpServer& server) {
  std::optional<Tokens> tokens = Recall<Tokens>(runtime, TokensName(id), who.ToOwner());
  Scopes allowed = ConfiguredScopes(server);
  if (!tokens || allowed.empty()) return tokens;
  allowed.insert("offline_access");
  const Scopes held = ScopesIn(tokens->source.narrowed_to.value_or(tokens->source.scopes));
  return !held.empty() && std::ranges::includes(allowed, held) ? tokens : std::nullopt;
}

bool Lists(const Value& metadata, const char* key, const char* word) {
  return std::ranges::count(ListIn(metadata, key), Value(word)) > 0;
}

std::string MethodFor(const Value& metadata, const std::string& secret) {
  static constexpr char kMethods[] = "token_endpoint_auth_methods_supported";
  if (secret.empty()) return "none";
  for (const char* method : {"client_secret_basic", "client_secret_post", "none"}) {
    if (Lists(metadata, kMethods, method)) return method;
  }
  return "client_secret_basic";
}

// Gives nothing if the endpoint refuses, and sets `refusal`.
std::optional<Tokens> Redeem(Runtime& runtime, HttpClient& http, const TokenSource& source,
                             Form form, std::string& refusal, const std::stop_token& stop) {
  const auto& [id, secret, method, kept_as] = source.client;
  HttpRequest request{.method = "POST",
                      .url = source.endpoint,
                      .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                      .at_most_once = true};
  form["resource"] = source.resource;
  if (method == "client_secret_basic") {
    request.headers["authorization"] =
        "Basic " + ToBase64(PercentEncoded(id) + ":" + PercentEncoded(secret), Base64::kPadded);
  } else {
    form["client_id"] = id;
    if (method == "client_secret_post") form["client_secret"] = secret;
  }
  request.body = FormText(form);
  const auto [status, body] = FetchJson(http, std::move(request), stop);
  Tokens tokens{.source = source,
                .access = TextIn(body, "access_token"),
                .refresh = TextIn(body, "refresh_token")};
  if (status != 200 || tokens.access.empty() || !IsHeaderValue(tokens.access)) {
    refusal = Excerpt(TextIn(body, "error"), 100);
    if (refusal.empty() || status >= 500)
      FailLogin("the token endpoint answered with HTTP " + std::to_string(status) +
                " and no token");
    // So that the next login registers anew.
    if (refusal == "invalid_client" && kept_as) runtime.SetSecret(*kept_as, {}).get();
    return std::nullopt;
  }
  if (!TextIn(body, "scope").empty()) tokens.source.scopes = TextIn(body, "scope");
  if (const auto seconds = NumberIn(body, "expires_in")) {
    const double early = std::clamp(*seconds - std::min(*seconds / 10, 60.0), 0.0, 1e9);
    tokens.refresh_at = WallTime() + std::chrono::milliseconds(static_cast<int64_t>(early * 1000));
  }
  return tokens;
}

}  // namespace

std::string Logins::IdOf(const Identity& who) const {
  return ToHex(Digest({"mcp", server_.url, who.scope, who.principal}).substr(0, 16));
}

Logins::RefreshState& Logins::RefreshStateOf(const std::string& id) {
  return refresh_states_[std::hash<std::string>()(id) % refresh_states_.size()];
}

std::string Logins::Token(const Identity& who, const std::string& rejected,
                          const std::stop_token& stop) {
  const std::string name = TokensName(IdOf(who));
  RefreshState& refresh = RefreshStateOf(IdOf(who));
  const auto turn = refresh.lock.Enter(stop);
  std::optional<Tokens> tokens = RecallTokens(runtime_, IdOf(who), who, server_);
  if (!tokens) return "";
  const bool expired = tokens->refresh_at && *tokens->refresh_at <= WallTime();
  if (tokens->refresh.empty() || tokens->refresh == refresh.refused ||
      (!expired && tokens->access != rejected))
    return tokens->access;

  // It is not to be stopped, since the new refresh token would be lost.
  std::string refusal;
  std::optional<Tokens> fresh;
  try {
    fresh =
        Redeem(runtime_, http_, tokens->source,
               {{"grant_type", "refresh_token"}, {"refresh_token", tokens->refresh}}, refusal, {});
  } catch (const Error& error) {
    throw Trouble(Trouble::Kind::kUnavailable,
                  std::string("its token cannot be refreshed: ") + error.what());
  }
  if (!fresh) {
    refresh.refused = tokens->refresh;
    // Another process may have been first, and may not have stored its tokens yet.
    return RecallTokens(runtime_, IdOf(who), who, server_).value_or(Tokens()).access;
  }
  if (fresh->refresh.empty()) fresh->refresh = tokens->refresh;
  // Tokens that were erased during the refresh must not come back.
  if (!HasTokens(who)) return "";
  runtime_.SetSecret(name, *fresh, who.ToOwner()).get();
  return fresh->access;
}

bool Logins::HasTokens(const Identity& who) const {
  return !runtime_.Secret(TokensName(IdOf(who)), who.ToOwner()).get().is_undefined();
}

std::optional<std::string> Logins::Begin(const Identity& who, const Trouble& challenge,
                                         const std::stop_token& stop) {
  const std::string id = IdOf(who);
  const auto turn = RefreshStateOf(id).lock.Enter(stop);
  const Scopes granted =
      ScopesIn(RecallTokens(runtime_, id, who, server_).value_or(Tokens()).source.scopes);
  Scopes scopes = ScopesIn(ChallengeParameter(challenge.challenge, "scope"));
  if (challenge.status == 403 && std::ranges::includes(granted, scopes)) return std::nullopt;
  const Scopes configured = ConfiguredScopes(server_);
  if (challenge.status == 403 && !configured.empty() && !std::ranges::includes(configured, scopes))
    return std::nullopt;

  const LoginPlace place = DiscoverLoginPlace(http_, server_.url, challenge.challenge, stop);
  const McpOauth& oauth = server_.oauth;
  if (scopes.empty()) scopes.insert(place.scopes.begin(), place.scopes.end());
  scopes.insert(granted.begin(), granted.end());
  if (!configured.empty()) scopes = configured;
  if (!scopes.empty() && Lists(place.metadata, "scopes_supported", "offline_access"))
    scopes.insert("offline_access");

  OpenLogin open{
      .login = {.provider = server_.name, .scope = who.scope, .principal = who.principal},
      .source = {.endpoint = TextIn(place.metadata, "token_endpoint"),
                 .client = ClientFor(place, stop),
                 .resource = place.resource,
                 .scopes = Join(scopes, " "),
                 .narrowed_to =
                     configured.empty() ? std::nullopt : std::optional(Join(configured, " "))},
      .issuer = place.issuer,
      .names_issuer = place.metadata["authorization_response_iss_parameter_supported"] == true,
      .redirect_url = oauth.redirect_url,
      .state = id + "." + ToBase64(RandomBytes(24), Base64::kUrl),
      .verifier = ToBase64(RandomBytes(32), Base64::kUrl)};
  // The address in a request that still waits stays good.
  if (const auto before = Recall<OpenLogin>(runtime_, LoginName(id), who.ToOwner())) {
    const bool is_alike = before->issuer == open.issuer &&
                          (configured.empty() || before->source.scopes == open.source.scopes);
    open.state = is_alike ? before->state : open.state;
    open.verifier = is_alike ? before->verifier : open.verifier;
  }
  const std::string endpoint = TextIn(place.metadata, "authorization_endpoint");
  std::string url = endpoint + (endpoint.find('?') == std::string::npos ? "?" : "&") +
                    FormText({{"response_type", "code"},
                              {"client_id", open.source.client.id},
                              {"redirect_uri", open.redirect_url},
                              {"scope", open.source.scopes},
                              {"resource", open.source.resource},
                              {"state", open.state},
                              {"code_challenge", ToBase64(Sha256(open.verifier), Base64::kUrl)},
                              {"code_challenge_method", "S256"}});
  runtime_.SetSecret(LoginName(id), open, who.ToOwner()).get();
  return url;
}

OauthClient Logins::ClientFor(const LoginPlace& place, const std::stop_token& stop) {
  const McpOauth& oauth = server_.oauth;
  // All users share a client, so no erasure may remove it.
  const Owner nobody;
  if (!oauth.client_id.empty()) {
    // Its secret is for the issuer that it was first used with, whichever the server names later.
    const std::string name = "mcp issuer " + server_.url + " " + oauth.client_id;
    const auto first = Recall<std::string>(runtime_, name, nobody);
    if (first && *first != place.issuer)
      FailLogin("its client_id is one of " + *first + ", but it now names " + place.issuer);
    if (!first) runtime_.SetSecret(name, place.issuer, nobody).get();
    return {.id = oauth.client_id,
            .secret = oauth.client_secret,
            .method = MethodFor(place.metadata, oauth.client_secret)};
  }
  if (!oauth.client_metadata_url.empty() &&
      place.metadata["client_id_metadata_document_supported"] == true)
    return {.id = oauth.client_metadata_url, .method = "none"};
  const std::string name = "mcp client " + place.issuer + " " + oauth.redirect_url;
  if (auto known = Recall<OauthClient>(runtime_, name, nobody)) return *known;
  OauthClient client = Register(place, stop);
  client.kept_as = name;
  runtime_.SetSecret(name, client, nobody).get();
  return client;
}

OauthClient Logins::Register(const LoginPlace& place, const std::stop_token& stop) {
  const std::string endpoint = TextIn(place.metadata, "registration_endpoint");
  const std::string advice = " registers no client; give the server an `oauth` with a `client_id`";
  if (endpoint.empty()) FailLogin(place.issuer + advice);
  const std::string& redirect = server_.oauth.redirect_url;
  const bool takes_public = Lists(place.metadata, "token_endpoint_auth_methods_supported", "none");
  const Value asked = Value::Object(
      {{"client_name", "runsdk"},
       {"application_type", Url::Parse(redirect).value().is_loopback() ? "native" : "web"},
       {"redirect_uris", Value::Array({redirect})},
       {"grant_types", Value::Array({"authorization_code", "refresh_token"})},
       {"response_types", Value::Array({"code"})},
       {"token_endpoint_auth_method", takes_public ? "none" : MethodFor(place.metadata, "any")}});
  const auto [status, body] = FetchJson(http_,
                                        {.method = "POST",
                                         .url = endpoint,
                                         .headers = {{"content-type", "application/json"}},
                                         .body = PlainJson(asked)},
                                        stop);
  OauthClient client{.id = TextIn(body, "client_id"),
                     .secret = TextIn(body, "client_secret"),
                     .method = TextIn(body, "token_endpoint_auth_method")};
  if (status / 100 != 2 || client.id.empty()) FailLogin(place.issuer + advice);
  if (client.method.empty()) client.method = MethodFor(place.metadata, client.secret);
  return client;
}

}  // namespace runsdk::internal::mcp

namespace runsdk {

McpLogin FinishMcpLogin(Runtime& runtime, const std::string& redirected_to,
                        const std::stop_token& stop) {
  namespace mcp = internal::mcp;
  // A web framework may give only the path and the query.
  const std::string_view address = internal::TrimToken(redirected_to);
  const std::string_view query = address.substr(address.find('?') + 1);
  internal::Form said = internal::ParseForm(query.substr(0, query.find('#')));
  const std::string id = said["state"].substr(0, said["state"].find('.'));
  const auto open = mcp::Recall<mcp::OpenLogin>(runtime, mcp::LoginName(id), std::nullopt);
  if (!open || !internal::EqualInConstantTime(open->state, said["state"]))
    mcp::FailLogin("this address belongs to no login that is under way");
  if (said.contains("iss") ? said["iss"] != open->issuer : open->names_issuer)
    mcp::FailLogin("the answer does not name the issuer that the login began with");
  if (said["code"].empty())
    mcp::FailLogin("the login was refused: " +
                   internal::Excerpt(said["error"] + " " + said["error_description"], 300));

  internal::HttpClient http;
  std::string refusal;
  const auto tokens = mcp::Redeem(runtime, http, open->source,
                                  {{"grant_type", "authorization_code"},
                                   {"code", said["code"]},
                                   {"redirect_uri", open->redirect_url},
                                   {"code_verifier", open->verifier}},
                                  refusal, stop);
  if (!tokens) mcp::FailLogin("the token endpoint refused the code: " + refusal);
  const Owner owner{.scope = open->login.scope, .principal = open->login.principal};
  runtime.SetSecret(mcp::TokensName(id), *tokens, owner).get();
  runtime.SetSecret(mcp::LoginName(id), {}).get();
  return open->login;
}

}  // namespace runsdk
