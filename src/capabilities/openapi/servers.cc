#include "capabilities/openapi/servers.h"

#include <algorithm>
#include <set>

#include "base/net/url.h"
#include "base/text/utf8.h"
#include "base/value/parts.h"
#include "capabilities/fetch/request.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal::openapi {
namespace {

std::string WithoutEndSlashes(std::string url) {
  url.erase(url.find_last_not_of('/') + 1);
  return url;
}

// The URLs in the `servers` of a part of the description, with the defaults of their variables.
std::vector<std::string> ServerUrls(const Value& servers) {
  std::vector<std::string> urls;
  if (servers.kind() != Value::Kind::kArray) return urls;
  servers.ForEachElement([&](const Value& server) {
    std::string url = TextIn(server, "url");
    for (const auto& [name, variable] : MembersByKey(MemberOf(server, "variables"))) {
      const Value given = MemberOf(variable, "default");
      const bool is_text = given.kind() == Value::Kind::kString;
      if (const size_t at = url.find("{" + name + "}"); at != std::string::npos)
        url.replace(at, name.size() + 2, is_text ? given.As<std::string>() : PlainJson(given));
    }
    urls.push_back(WithoutEndSlashes(url));
  });
  return urls;
}

std::string SuggestedUrl(const Spec& spec) {
  const std::vector<std::string> urls = ServerUrls(spec["servers"]);
  if (!urls.empty()) return urls[0];
  if (spec["host"].kind() != Value::Kind::kString) return "";
  const Value base = spec["basePath"];
  return (spec["schemes"] == Value::Array({"http"}) ? "http://" : "https://") +
         spec["host"].As<std::string>() +
         (base.kind() == Value::Kind::kString ? base.As<std::string>() : "");
}

// The default is a bearer token. An API that takes none, and has one API key, gets that instead.
Credential Placed(Credential credential, Spec& spec) {
  if (!credential.header.empty() || credential.prefix || !credential.query.empty() ||
      credential.basic_user)
    return credential;
  const Value schemes = spec.is_swagger() ? spec["securityDefinitions"]
                                          : MemberOf(spec["components"], "securitySchemes");
  std::vector<Value> keys;
  for (const auto& [name, given] : MembersByKey(schemes)) {
    auto scheme = Result<Value>::Of([&] { return spec.Followed(given); });
    if (!scheme.ok()) continue;
    const std::string type = TextIn(scheme.value(), "type");
    if (type == "oauth2" || type == "openIdConnect" ||
        LowerCase(TextIn(scheme.value(), "scheme")) == "bearer")
      return credential;
    if (type == "apiKey") keys.push_back(scheme.value());
  }
  if (keys.size() != 1) return credential;
  const std::string place = TextIn(keys[0], "in");
  const std::string name = TextIn(keys[0], "name");
  if (place == "query") credential.query = name;
  if (place == "header" && IsHeaderForScripts(LowerCase(name))) credential.header = name;
  if (place == "cookie" && IsHeaderName(name)) {
    credential.header = "cookie";
    credential.prefix = name + "=";
  }
  return credential;
}

}  // namespace

HttpOptions HttpOptionsFor(Spec& spec, const OpenApiOptions& options) {
  if (options.url.empty()) {
    const std::string suggested = Excerpt(SuggestedUrl(spec), 200);
    throw Error(code::kInvalidOption,
                "it needs a `url`, since a spec may not choose where requests go" +
                    (suggested.starts_with("http")
                         ? ". To accept the spec's server, set `url` to " + suggested
                         : ""));
  }
  HttpOptions http{.timeout_ms = options.timeout_ms,
                   .max_bytes = options.max_bytes,
                   .ca_file = options.ca_file,
                   .proxy = options.proxy};
  std::set<std::string> urls{WithoutEndSlashes(options.url)};
  for (const auto& [named, url] : options.servers) urls.insert(WithoutEndSlashes(url));
  for (const std::string& url : urls) {
    if (url.find_first_of("*{") != std::string::npos)
      throw Error(code::kInvalidOption, "the URL " + Excerpt(url, 200) + " has a * or a variable");
    // Each function has its own verdict, so the endpoint only says where requests may go.
    Endpoint& endpoint = http.endpoints.emplace_back(
        Endpoint{.url = url, .writes = Verdict::Kind::kAllow, .addresses = options.addresses});
    if (options.credential) endpoint.credential = Placed(*options.credential, spec);
  }
  return http;
}

std::string ServerFor(const Spec& spec, const Listed& listed, const OpenApiOptions& options) {
  std::vector<std::string> own = ServerUrls(MemberOf(listed.definition, "servers"));
  if (own.empty()) own = ServerUrls(listed.item["servers"]);
  std::string url = WithoutEndSlashes(options.url);
  if (own.empty()) return url;
  for (const auto& [named, instead] : options.servers) {
    if (std::ranges::count(own, WithoutEndSlashes(named)) > 0) return WithoutEndSlashes(instead);
  }
  std::vector<std::string> main = ServerUrls(spec["servers"]);
  // A description without servers has the server "/".
  if (main.empty()) main.emplace_back();
  main.push_back(url);
  if (std::ranges::find_first_of(own, main) != own.end()) return url;
  throw Unsupported("it is for the server " + Excerpt(own[0], 200) + ", which `servers` lacks");
}

}  // namespace runsdk::internal::openapi
