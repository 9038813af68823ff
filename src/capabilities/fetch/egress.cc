#include "capabilities/fetch/egress.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "base/model/labels.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "capabilities/fetch/credentials.h"
#include "capabilities/fetch/graphql.h"

namespace runsdk::internal {
namespace {

using Kind = Verdict::Kind;

bool IsUnder(std::string_view path, std::string_view prefix) {
  return path.starts_with(prefix) &&
         (path.size() == prefix.size() || prefix.ends_with('/') || path[prefix.size()] == '/');
}

bool HasOriginOf(const Route& route, const Url& url) {
  if (!route.wildcard) return url.origin == route.prefix.origin;
  return url.is_https() == route.prefix.is_https() && url.port() == route.prefix.port() &&
         url.host.ends_with(route.prefix.host.substr(1)) &&
         (route.prefix.host.size() == 1 || !Address::Parse(url.host));
}

auto Narrowness(const Route& route) {
  return std::tuple(!route.wildcard, route.prefix.host.size(), route.loose_path.size(),
                    route.prefix.path.size());
}

Effect EffectOfRequest(const FetchRequest& request, bool is_graphql) {
  if (is_graphql ? IsGraphqlQuery(request) : IsReadingMethod(request.method)) return Effect::kRead;
  return request.method == "DELETE" ? Effect::kDestructive : Effect::kWrite;
}

std::string DescriptionOf(const Route& route) {
  const Endpoint& endpoint = route.endpoint;
  std::string text;
  const auto add = [&](const std::string& words) { text += (text.empty() ? "" : ", ") + words; };
  const auto say = [&](Effect effect, const std::string& what) {
    const Kind kind = route.VerdictOn(effect);
    if (kind != Kind::kDeny) add(kind == Kind::kAsk ? what + " with approval" : what);
  };
  say(Effect::kRead, endpoint.graphql ? "GraphQL queries" : "GET");
  say(Effect::kWrite, endpoint.graphql ? "mutations" : "writes");
  if (text.empty()) return "";
  for (const std::string& method : endpoint.methods)
    text += (&method == endpoint.methods.data() ? "; only " : "/") + method;
  return endpoint.url + " (" + text +
         (endpoint.credential ? "; its credential is added for you)" : ")");
}

}  // namespace

std::optional<std::string> LoosePath(std::string path) {
  static constexpr int kMaxDecodings = 4;
  for (int round = 0; PercentDecoded(path) != path; ++round) {
    if (round == kMaxDecodings) return std::nullopt;
    path = PercentDecoded(path);
  }
  std::ranges::replace(path, '\\', '/');
  std::string loose;
  for (const auto part : LowerCase(path) | std::views::split('/')) {
    std::string_view step(part.begin(), part.end());
    step = step.substr(0, step.find_first_of(std::string_view(";\0", 2)));
    if (step.starts_with("..") && step.find_first_not_of(". \t\r\n") == std::string::npos)
      return std::nullopt;
    if (!step.empty() && step != ".") loose.append("/").append(step);
  }
  return loose;
}

Route::Route(Endpoint given) : endpoint(std::move(given)) {
  const auto refuse = [&](const std::string& problem) {
    throw Error(code::kInvalidOption,
                "the endpoint \"" + Excerpt(endpoint.url, 200) + "\": " + problem);
  };
  try {
    // One letter holds the place of the star.
    std::string text = endpoint.url;
    const size_t star = text.find('*');
    wildcard = star != std::string::npos && star == text.find("://") + 3;
    if (wildcard) text[star] = 'x';
    if (text.find_first_of("*?#") != std::string::npos)
      throw ValueMismatch(
          "it is the start of a URL, with no query, and a * only to start its host");
    prefix = Url::Normalize(text);
    if (wildcard && prefix.host != "x" && !prefix.host.starts_with("x."))
      throw ValueMismatch("a * stands for whole names, as in *.example.com");
    for (std::string& method : endpoint.methods) method = MethodNamed(method);
    std::ranges::for_each(endpoint.labels, CheckLabel);
    if (endpoint.credential) CheckCredential(*endpoint.credential);
  } catch (const Error& error) {
    refuse(error.what());
  }
  const std::optional<std::string> loose = LoosePath(prefix.path);
  if (!loose) refuse("its path hides a `..`");
  loose_path = loose.value();

  std::vector<std::string> named = endpoint.addresses;
  if (Address::Parse(prefix.host)) named.push_back(prefix.host);
  if (prefix.host == "localhost" || prefix.host.ends_with(".localhost"))
    named.insert(named.end(), {"127.0.0.0/8", "::1"});
  for (const std::string& text : named) {
    const std::optional<Network> network = Network::Parse(text);
    if (!network)
      refuse("\"" + Excerpt(text, 100) + "\" is no address, and no network such as 10.0.0.0/8");
    networks.push_back(network.value());
  }
  if (!endpoint.credential) return;
  if (wildcard && prefix.host == "x") refuse("a credential cannot be for every host");
  const auto is_private = [](const Network& one) { return !MayConnect(one.base, {}); };
  if (!prefix.is_https() && (networks.empty() || !std::ranges::all_of(networks, is_private)))
    refuse("a credential needs https, unless it stays in a private network that `addresses` names");
}

Kind Route::VerdictOn(Effect effect) const {
  if (effect == Effect::kRead) return endpoint.reads;
  const bool names_one =
      !endpoint.graphql && !std::ranges::all_of(endpoint.methods, IsReadingMethod);
  return endpoint.writes.value_or(names_one ? Kind::kAsk : Kind::kDeny);
}

Egress::Egress(const std::vector<Endpoint>& endpoints)
    : routes_(endpoints.begin(), endpoints.end()) {
  std::ranges::stable_sort(routes_, std::greater(), Narrowness);
}

Ruling Egress::Judge(const FetchRequest& request) const {
  Ruling ruling{.effect = EffectOfRequest(request, false)};
  const auto deny = [&](const std::string& why) {
    ruling.verdict = Verdict::Deny(request.Brief() + " " + why);
    return ruling;
  };
  const Url& url = request.url;
  const auto first = std::ranges::find_if(routes_, [&](const Route& route) {
    return HasOriginOf(route, url) && IsUnder(url.path, route.prefix.path);
  });
  if (first == routes_.end()) return deny("is out of reach. " + Description());
  const std::optional<std::string> loose = LoosePath(url.path);
  if (!loose || std::any_of(routes_.begin(), first, [&](const Route& route) {
        return HasOriginOf(route, url) && IsUnder(*loose, route.loose_path);
      }))
    return deny("could be read as the path of another endpoint; spell it plainly");

  const auto route = std::find_if(first, routes_.end(), [&](const Route& one) {
    const auto& methods = one.endpoint.methods;
    return one.wildcard == first->wildcard && one.prefix.text() == first->prefix.text() &&
           (methods.empty() || std::ranges::count(methods, request.method) > 0);
  });
  if (route != routes_.end() && route->endpoint.graphql) {
    // Servers answer below that URL too, and may run a mutation that comes by GET.
    const bool is_there = *loose == route->loose_path;
    ruling.effect = EffectOfRequest(request, is_there || !url.query.empty());
    if (!is_there && !IsReadingMethod(request.method))
      ruling.effect = EffectOfRequest(request, false);
  }
  const Kind kind = route == routes_.end() ? Kind::kDeny : route->VerdictOn(ruling.effect);
  if (kind == Kind::kDeny && route != routes_.end() && route->endpoint.graphql &&
      ruling.effect != Effect::kRead)
    return deny(
        "is not allowed. Only plain queries are: JSON with its content-type, and nothing but "
        "query, variables and operationName");
  if (kind == Kind::kDeny) return deny("is not allowed. " + Description());
  // With a part at a time, a script could read a credential that the server repeats.
  if (route->endpoint.credential && request.headers.contains("range"))
    return deny("has a credential, and so cannot have a Range");
  ruling.route = &*route;
  ruling.verdict.kind = kind;
  if (kind == Kind::kAsk) {
    ruling.verdict.summary = request.method + " " + Excerpt(url.text(), 300);
    ruling.verdict.reason = (ruling.effect == Effect::kRead ? "reading from " : "writing to ") +
                            route->endpoint.url + " needs approval";
  }
  return ruling;
}

std::string Egress::Description() const {
  static constexpr size_t kMaxBytes = 4000;
  std::string text;
  for (const Route& route : routes_) {
    if (text.size() > kMaxBytes) return text + " and more.";
    if (const std::string one = DescriptionOf(route); !one.empty())
      text += (text.empty() ? "It reaches only URLs under: " : ", ") + one;
  }
  return text.empty() ? "It reaches nothing." : text + ".";
}

}  // namespace runsdk::internal
