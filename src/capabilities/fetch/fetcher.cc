#include "capabilities/fetch/fetcher.h"

#include <algorithm>
#include <memory>

#include "base/text/utf8.h"
#include "capabilities/fetch/content_coding.h"
#include "capabilities/fetch/credentials.h"
#include "capabilities/fetch/echoes.h"

namespace runsdk::internal {
namespace {

using Fault = HttpResponse::Fault;

// Whatever is compressed is not text, so an echo in such a body is there to be seen.
bool IsReadableBody(std::string_view body) {
  return IsUtf8(body) && std::ranges::none_of(body, [](unsigned char c) {
           return c < ' ' && c != '\n' && c != '\r' && c != '\t';
         });
}

// It takes time by the size of the body, and so is not for the runtime's loop.
void DecodeAndScrub(HttpResponse& response, const std::vector<std::string>& tokens,
                    size_t max_bytes) {
  if (!DecodeContent(response, max_bytes) && !tokens.empty() && !IsReadableBody(response.body)) {
    response.error = "its Content-Encoding is unknown, so its body could hide the credential";
    response.fault = Fault::kWithheld;
  }
  if (!response.error.empty()) response.body.clear();
  const Echoes echoes(tokens);
  Headers headers;
  for (auto& [name, value] : response.headers) {
    std::string clean = name;
    echoes.Scrub(clean);
    echoes.Scrub(value);
    // A session that a credential has opened is as good as that.
    if (clean == name && (tokens.empty() || name != "set-cookie"))
      headers[name] = Excerpt(value, value.size() * 3);
  }
  response.headers = std::move(headers);
  echoes.Scrub(response.status_text);
  response.status_text = Excerpt(response.status_text, 1000);
  echoes.Scrub(response.body);
}

// A compressed body can be a thousand times its size.
bool IsQuickToRead(const HttpResponse& response) {
  return response.body.size() <= (response.headers.contains("content-encoding") ? 512 : 32768);
}

[[noreturn]] void RefuseAddress(const Call& call, const FetchRequest& request) {
  throw ScriptError(
      code::kAddressDenied,
      call.function() + ": " + request.url.host +
          " has a loopback, private or link-local address, which its endpoint does not name");
}

}  // namespace

Fetcher::Fetcher(const HttpOptions& options)
    : options_(options), egress_(options.endpoints), proxies_(options.proxy) {
  static constexpr int64_t kLongestMs = int64_t{24} * 3600 * 1000;
  if (options.timeout_ms < 1 || options.timeout_ms > kLongestMs || options.max_bytes < 1)
    throw Error(code::kInvalidOption,
                "fetch needs a timeout_ms from 1 to a day, and a max_bytes of at least 1");
}

Value Fetcher::Fetch(Call& call, const FetchRequest& request, const Ruling& ruling,
                     const Reader& read) {
  if (ruling.route == nullptr) throw ScriptError(code::kPolicyDenied, ruling.verdict.reason);
  const Endpoint& endpoint = ruling.route->endpoint;
  for (const std::string& label : endpoint.labels) call.AddLabel(label);
  for (std::vector<std::string> tokens;;) {
    if (endpoint.credential) tokens.push_back(RequireToken(endpoint, call, tokens));
    HttpResponse response;
    Value result = Send(call, request, *ruling.route, tokens, read, response);
    // A server that does not know who asks has not acted.
    if (response.status == 401 && endpoint.credential) continue;
    CheckArrived(call, request, response);
    return result;
  }
}

void Fetcher::SetWay(Call& call, const FetchRequest& request, const Route& route,
                     HttpRequest& outgoing) const {
  const Url& url = request.url;
  const auto is_barred = [&](const std::string& text) {
    const std::optional<Address> address = Address::Parse(text);
    return address && !MayConnect(*address, route.networks);
  };
  const bool is_local = url.host == "localhost" || url.host.ends_with(".localhost");
  if (is_barred(url.host) || (is_local && is_barred("127.0.0.1") && is_barred("::1")))
    RefuseAddress(call, request);
  outgoing.proxy = proxies_.For(url);
  if (!outgoing.proxy.empty()) return;
  outgoing.networks = route.networks;
  if (!options_.resolve || Address::Parse(url.host)) return;
  std::string list;
  for (const std::string& address : options_.resolve(call, url.host))
    list += (list.empty() ? "" : ",") + address;
  if (list.empty())
    throw ScriptError(code::kFetchFailed, call.function() + ": there is no host " + url.host);
  outgoing.resolved = url.host + ":" + url.port() + ":" + list;
}

Value Fetcher::Send(Call& call, const FetchRequest& request, const Route& route,
                    const std::vector<std::string>& tokens, const Reader& read,
                    HttpResponse& response) {
  Url url = request.url;
  const auto max_bytes = static_cast<size_t>(MaxBytes(call));
  HttpRequest outgoing{.method = request.method,
                       .headers = request.headers,
                       .body = request.BodyBytes(),
                       .timeout_ms = options_.timeout_ms,
                       .max_body_bytes = max_bytes,
                       .at_most_once = call.effect() != Effect::kRead,
                       .ca_file = options_.ca_file};
  outgoing.headers["accept-encoding"] = kAcceptedCodings;
  if (!tokens.empty())
    AddToken(route.endpoint.credential.value(), tokens.back(), url, outgoing.headers);
  outgoing.url = url.text();
  SetWay(call, request, route, outgoing);
  const auto ended = std::make_shared<HttpResponse>();
  const auto result_of = [ended, tokens, max_bytes, read, url = request.url.text()] {
    DecodeAndScrub(*ended, tokens, max_bytes);
    Value result = read(*ended, url);
    ended->body.clear();
    return result;
  };
  std::optional<HttpClient::Ticket> ticket;
  try {
    Value result = call.Await([&](const Callback<Value>& done) {
      const auto on_end = [this, done, ended, result_of, scope = call.scope()](HttpResponse whole) {
        *ended = std::move(whole);
        const auto finish = [=] { done(Result<Value>::Of(result_of)); };
        IsQuickToRead(*ended) ? finish() : large_bodies_.Submit(scope, finish);
      };
      ticket = client_.Start(std::move(outgoing), nullptr, on_end);
    });
    response = std::move(*ended);
    return result;
  } catch (...) {
    if (!ticket)
      throw ScriptError(code::kFetchFailed,
                        call.function() + ": " + request.Brief() + " was not started");
    client_.Cancel(*ticket);
    throw OutcomeUnknown(request.Brief() + " was cut off");
  }
}

// As text, a body can take twice its size.
int64_t Fetcher::MaxBytes(const Call& call) const {
  return std::min(options_.max_bytes, call.limits().value_bytes / 2);
}

void Fetcher::CheckArrived(const Call& call, const FetchRequest& request,
                           const HttpResponse& response) const {
  if (response.error.empty()) return;
  const std::string start = call.function() + ": " + request.Brief();
  const bool writes = call.effect() != Effect::kRead;
  // The script must hear that its write is done, and then finds no body.
  if (writes && (response.fault == Fault::kTooLarge || response.fault == Fault::kWithheld)) return;
  if (response.fault == Fault::kTooLarge)
    throw ScriptError(code::kResponseTooLarge,
                      start + " gave more than " + std::to_string(MaxBytes(call)) + " bytes");
  if (writes && response.sent) throw OutcomeUnknown(start + " failed: " + response.error);
  if (response.fault == Fault::kAddress) RefuseAddress(call, request);
  if (response.fault == Fault::kTimeout && !response.sent)
    throw ScriptError(code::kFetchTimeout, start + " got no connection in time");
  if (response.fault == Fault::kTimeout)
    throw ScriptError(code::kFetchTimeout,
                      start + " took more than " + std::to_string(options_.timeout_ms) + " ms");
  throw ScriptError(code::kFetchFailed, start + " failed: " + response.error);
}

}  // namespace runsdk::internal
