// One call of `fetch` is one request. The guest follows a redirect by another call, which is so
// judged, asked about and recorded as any other.

#include <algorithm>
#include <memory>
#include <mutex>

#include "base/model/labels.h"
#include "base/os/thread_pool.h"
#include "base/text/utf8.h"
#include "capabilities/fetch/credentials.h"
#include "capabilities/fetch/echoes.h"
#include "capabilities/fetch/egress.h"
#include "capabilities/fetch/proxy.h"
#include "runsdk/http.h"

namespace runsdk {
namespace internal {
namespace {

using Fault = HttpResponse::Fault;

// Text that is full of escapes would be longer than its base64.
Value BodyValue(const std::string& bytes) {
  const auto escapes =
      std::ranges::count_if(bytes, [](unsigned char c) { return c < ' ' && c != '\n'; });
  if (static_cast<size_t>(escapes) <= bytes.size() / 16 && IsUtf8(bytes)) return bytes;
  return ValueWriter().Binary(std::as_bytes(std::span(bytes))).Finish();
}

// It takes time by the size of the body, and so is not for the runtime's loop.
Value ResultOf(HttpResponse& response, const std::string& url,
               const std::vector<std::string>& tokens) {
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
  echoes.Scrub(response.status_text);
  ValueWriter out;
  out.BeginObject().Member("url", url).Member("status", response.status);
  out.Member("statusText", Excerpt(response.status_text, 1000)).Member("headers", headers);
  if (response.status / 100 == 3 && headers.contains("location")) {
    auto next = Result<Url>::Of([&] { return Url::Normalize(headers["location"], url); });
    // The next call says what is wrong with it.
    out.Member("location", next.ok() ? next.value().text() : headers["location"]);
  }
  if (response.error.empty()) {
    echoes.Scrub(response.body);
    out.Member("body", BodyValue(response.body));
  } else {
    out.Member("body", nullptr);
  }
  response.body.clear();
  return out.EndObject().Finish();
}

constexpr size_t kSmallBytes = 32768;

struct Judged {
  FetchRequest request;
  Value args;
  Ruling ruling;
};

class Fetcher {
 public:
  explicit Fetcher(const HttpOptions& options)
      : options_(options), egress_(options.endpoints), proxies_(options.proxy) {}

  const Egress& egress() const { return egress_; }

  // Each step of a call asks, so the last answer is kept.
  std::shared_ptr<const Judged> Judge(const Value& args) {
    if (const std::scoped_lock lock(mutex_); last_ && last_->args == args) return last_;
    const FetchRequest request = FetchRequest::Read(args);
    auto judged =
        std::make_shared<const Judged>(request, request.ToArguments(), egress_.Judge(request));
    const std::scoped_lock lock(mutex_);
    if (args.text().size() <= kSmallBytes) last_ = judged;
    return judged;
  }

  Value Fetch(Call& call, const Judged& judged) {
    const FetchRequest& request = judged.request;
    const Ruling& ruling = judged.ruling;
    if (ruling.route == nullptr) throw ScriptError(code::kPolicyDenied, ruling.verdict.reason);
    const Endpoint& endpoint = ruling.route->endpoint;
    for (const std::string& label : endpoint.labels) call.AddLabel(label);
    for (std::vector<std::string> tokens;;) {
      if (endpoint.credential) tokens.push_back(RequireToken(endpoint, call, tokens));
      HttpResponse response;
      const Value result = Send(call, request, *ruling.route, tokens, response);
      // A server that does not know who asks has not acted.
      if (response.status == 401 && endpoint.credential) continue;
      return Conclude(call, request, response, result);
    }
  }

 private:
  [[noreturn]] static void RefuseAddress(const FetchRequest& request) {
    throw ScriptError(
        code::kAddressDenied,
        "fetch: " + request.url.host +
            " has a loopback, private or link-local address, which its endpoint does not name");
  }

  void SetWay(Call& call, const FetchRequest& request, const Route& route,
              HttpRequest& outgoing) const {
    const Url& url = request.url;
    const auto is_barred = [&](const std::string& text) {
      const std::optional<Address> address = Address::Parse(text);
      return address && !MayConnect(*address, route.networks);
    };
    const bool is_local = url.host == "localhost" || url.host.ends_with(".localhost");
    if (is_barred(url.host) || (is_local && is_barred("127.0.0.1") && is_barred("::1")))
      RefuseAddress(request);
    outgoing.proxy = proxies_.For(url);
    if (!outgoing.proxy.empty()) return;
    outgoing.networks = route.networks;
    if (!options_.resolve || Address::Parse(url.host)) return;
    std::string list;
    for (const std::string& address : options_.resolve(call, url.host))
      list += (list.empty() ? "" : ",") + address;
    if (list.empty()) throw ScriptError(code::kFetchFailed, "fetch: there is no host " + url.host);
    outgoing.resolved = url.host + ":" + url.port() + ":" + list;
  }

  Value Send(Call& call, const FetchRequest& request, const Route& route,
             const std::vector<std::string>& tokens, HttpResponse& response) {
    Url url = request.url;
    HttpRequest outgoing{.method = request.method,
                         .headers = request.headers,
                         .body = request.BodyBytes(),
                         .timeout_ms = options_.timeout_ms,
                         .max_body_bytes = static_cast<size_t>(MaxBytes(call)),
                         .at_most_once = call.effect() != Effect::kRead,
                         .decompress = true,
                         .ca_file = options_.ca_file};
    if (!tokens.empty())
      AddToken(route.endpoint.credential.value(), tokens.back(), url, outgoing.headers);
    outgoing.url = url.text();
    SetWay(call, request, route, outgoing);
    const auto ended = std::make_shared<HttpResponse>();
    std::optional<HttpClient::Ticket> ticket;
    try {
      Value result = call.Await([&](const Callback<Value>& done) {
        ticket = client_.Start(
            std::move(outgoing), nullptr,
            [this, done, ended, tokens, url = request.url.text(),
             scope = call.scope()](HttpResponse whole) {
              *ended = std::move(whole);
              const auto finish = [=] {
                done(Result<Value>::Of([&] { return ResultOf(*ended, url, tokens); }));
              };
              ended->body.size() <= kSmallBytes ? finish() : large_bodies_.Submit(scope, finish);
            });
      });
      response = std::move(*ended);
      return result;
    } catch (...) {
      if (!ticket)
        throw ScriptError(code::kFetchFailed, "fetch: " + request.Brief() + " was not started");
      client_.Cancel(*ticket);
      throw OutcomeUnknown(request.Brief() + " was cut off");
    }
  }

  // As text, a body can take twice its size.
  int64_t MaxBytes(const Call& call) const {
    return std::min(options_.max_bytes, call.limits().value_bytes / 2);
  }

  Value Conclude(const Call& call, const FetchRequest& request, const HttpResponse& response,
                 const Value& result) const {
    if (response.error.empty()) return result;
    const std::string start = "fetch: " + request.Brief();
    const bool writes = call.effect() != Effect::kRead;
    if (response.fault == Fault::kTooLarge) {
      // The script must hear that its write is done, and then finds no body.
      if (writes) return result;
      throw ScriptError(code::kResponseTooLarge,
                        start + " gave more than " + std::to_string(MaxBytes(call)) + " bytes");
    }
    if (writes && response.sent) throw OutcomeUnknown(start + " failed: " + response.error);
    if (response.fault == Fault::kAddress) RefuseAddress(request);
    if (response.fault == Fault::kTimeout && !response.sent)
      throw ScriptError(code::kFetchTimeout, start + " got no connection in time");
    if (response.fault == Fault::kTimeout)
      throw ScriptError(code::kFetchTimeout,
                        start + " took more than " + std::to_string(options_.timeout_ms) + " ms");
    throw ScriptError(code::kFetchFailed, start + " failed: " + response.error);
  }

  const HttpOptions options_;
  const Egress egress_;
  const Proxies proxies_;
  std::mutex mutex_;
  std::shared_ptr<const Judged> last_;
  // So that they hold up no other transfer.
  ThreadPool large_bodies_{4};
  HttpClient client_;
};

}  // namespace
}  // namespace internal

FunctionSet Http(const HttpOptions& options) {
  static constexpr int64_t kLongestMs = int64_t{24} * 3600 * 1000;
  if (options.endpoints.empty()) throw Error(code::kInvalidOption, "fetch needs `endpoints`");
  if (options.timeout_ms < 1 || options.timeout_ms > kLongestMs || options.max_bytes < 1)
    throw Error(code::kInvalidOption,
                "fetch needs a timeout_ms from 1 to a day, and a max_bytes of at least 1");
  const auto fetcher = std::make_shared<internal::Fetcher>(options);
  // A call also waits for its credential, and sends its request again if that is refused.
  const int64_t call_ms = FunctionOptions().timeout_ms + (2 * options.timeout_ms);
  std::vector<std::string> labels;
  for (const Endpoint& endpoint : options.endpoints)
    labels = internal::Union(std::move(labels), endpoint.labels);
  return FunctionSet().Add(
      "fetch",
      HostFunction{
          .options = {.description = "Makes an HTTP request, as the standard fetch does. " +
                                     fetcher->egress().Description(),
                      .approval =
                          [fetcher](const Arguments& args) {
                            return fetcher->Judge(args.list)->ruling.verdict;
                          },
                      .execution = Execution::kFiber,
                      .simulate =
                          [](const Arguments& args) {
                            return Value::Object({{"url", args.list[0]["url"]},
                                                  {"status", 200},
                                                  {"statusText", ""},
                                                  {"headers", Value::Object()},
                                                  {"body", "{}"}});
                          },
                      .timeout_ms = call_ms},
          .check = [fetcher](const CallInfo&, const Value& args,
                             const Callback<Value>& done) { done(fetcher->Judge(args)->args); },
          .run =
              [fetcher](Call& call, const Value& args, const Callback<Value>& done) {
                done(fetcher->Fetch(call, *fetcher->Judge(args)));
              },
          .effect_of = [fetcher](const Value& args) { return fetcher->Judge(args)->ruling.effect; },
          .standard_fetch = true,
          .possible_labels = labels});
}

}  // namespace runsdk
