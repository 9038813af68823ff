#include "capabilities/mcp/oauth_discovery.h"

#include <algorithm>

#include "base/net/url.h"
#include "base/text/utf8.h"
#include "runsdk/convert.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::mcp {
namespace {

// A server elsewhere must not lead us, or the person's browser, to a port of this machine.
Url SafeUrl(const std::string& text, const Url& server) {
  const std::optional<Url> url = Url::Parse(text);
  if (url && (url->is_loopback() ? server.is_loopback() : url->is_https())) return *url;
  FailLogin("\"" + Excerpt(text, 200) + "\" is not an https address that a login may use");
}

std::string WithoutLastSlash(std::string text) {
  if (text.ends_with('/')) text.pop_back();
  return text;
}

Value FirstDocument(HttpClient& http, const std::vector<std::string>& urls,
                    const std::stop_token& stop) {
  for (const std::string& url : urls) {
    const auto [status, body] = FetchJson(http, {.url = url}, stop);
    if (status == 200 && body.kind() == Value::Kind::kObject) return body;
  }
  return {};
}

Value ResourceMetadata(HttpClient& http, const Url& server, const std::string& challenge,
                       const std::stop_token& stop) {
  const std::string root = server.origin + "/.well-known/oauth-protected-resource";
  std::vector<std::string> urls{root + WithoutLastSlash(server.path)};
  if (urls[0] != root) urls.push_back(root);
  if (const std::string named = ChallengeParameter(challenge, "resource_metadata");
      !named.empty()) {
    SafeUrl(named, server);
    urls = {named};
  }
  const Value metadata = FirstDocument(http, urls, stop);
  if (metadata.is_undefined()) return metadata;
  // Otherwise a server could have us log in for another, and take the token.
  const std::optional<Url> resource = Url::Parse(TextIn(metadata, "resource"));
  if (!resource || resource->origin != server.origin ||
      !(server.path + "/").starts_with(WithoutLastSlash(resource->path) + "/"))
    FailLogin("its metadata is that of another resource: " +
              Excerpt(TextIn(metadata, "resource"), 200));
  return metadata;
}

Value IssuerMetadata(HttpClient& http, const Url& issuer, const std::stop_token& stop) {
  const std::string path = WithoutLastSlash(issuer.path);
  std::vector<std::string> urls{issuer.origin + "/.well-known/oauth-authorization-server" + path,
                                issuer.origin + "/.well-known/openid-configuration" + path};
  if (!path.empty()) urls.push_back(issuer.origin + path + "/.well-known/openid-configuration");
  return FirstDocument(http, urls, stop);
}

}  // namespace

void FailLogin(const std::string& why) { throw Error(code::kLoginFailed, why); }

JsonAnswer FetchJson(HttpClient& http, HttpRequest request, const std::stop_token& stop) {
  const std::string origin = Url::Parse(request.url).value_or(Url()).origin;
  request.timeout_ms = 10'000;
  request.headers["accept"] = "application/json";
  const HttpResponse response = http.Fetch(std::move(request), stop);
  if (!response.error.empty()) FailLogin(origin + " did not answer: " + response.error);
  auto body = Result<Value>::Of([&] { return ParsePlainJson(response.body); });
  return {.status = response.status, .body = body.ok() ? body.value() : Value()};
}

std::string ChallengeParameter(const std::string& challenge, const std::string& name) {
  for (size_t at = 0, equals = 0; (equals = challenge.find('=', at)) != std::string::npos;) {
    const size_t start = challenge.find_last_of(" ,", equals) + 1;
    const bool quoted = challenge[equals + 1] == '"';
    std::string value;
    for (at = equals + (quoted ? 2 : 1); at < challenge.size(); ++at) {
      if (quoted ? challenge[at] == '"' : challenge[at] == ',' || challenge[at] == ' ') break;
      if (quoted && challenge[at] == '\\' && at + 1 < challenge.size()) ++at;
      value += challenge[at];
    }
    if (LowerCase(challenge.substr(start, equals - start)) == name) return value;
  }
  return "";
}

LoginPlace DiscoverLoginPlace(HttpClient& http, const std::string& server_url,
                              const std::string& challenge, const std::stop_token& stop) {
  const Url server = Url::Parse(server_url).value();
  if (!server.is_https() && !server.is_loopback()) FailLogin("a token is sent only over https");
  const Value described = ResourceMetadata(http, server, challenge, stop);
  // In the revision 2025-03-26, a server is its own authorization server.
  LoginPlace place{.resource = server.origin + WithoutLastSlash(server.path),
                   .issuer = server.origin};
  if (!described.is_undefined()) {
    const std::vector<Value> issuers = ListIn(described, "authorization_servers");
    if (issuers.empty() || issuers[0].kind() != Value::Kind::kString)
      FailLogin("its metadata names no authorization server");
    place.issuer = issuers[0].As<std::string>();
    place.resource = TextIn(described, "resource");
    for (const Value& scope : ListIn(described, "scopes_supported")) {
      if (scope.kind() == Value::Kind::kString) place.scopes.push_back(scope.As<std::string>());
    }
  }
  place.metadata = IssuerMetadata(http, SafeUrl(place.issuer, server), stop);
  if (place.metadata.is_undefined()) {
    if (!described.is_undefined()) FailLogin(Excerpt(place.issuer, 200) + " has no metadata");
    place.metadata = Value::Object({{"authorization_endpoint", server.origin + "/authorize"},
                                    {"token_endpoint", server.origin + "/token"},
                                    {"registration_endpoint", server.origin + "/register"}});
    return place;
  }
  const std::string issuer = TextIn(place.metadata, "issuer");
  if (WithoutLastSlash(issuer) != WithoutLastSlash(place.issuer))
    FailLogin("the metadata of " + Excerpt(place.issuer, 200) + " is that of another issuer");
  place.issuer = issuer;
  if (std::ranges::count(ListIn(place.metadata, "code_challenge_methods_supported"),
                         Value("S256")) == 0)
    FailLogin(Excerpt(issuer, 200) + " does not offer PKCE");
  for (const char* name : {"authorization_endpoint", "token_endpoint"})
    SafeUrl(TextIn(place.metadata, name), server);
  if (const std::string url = TextIn(place.metadata, "registration_endpoint"); !url.empty())
    SafeUrl(url, server);
  return place;
}

}  // namespace runsdk::internal::mcp
