// One call of `fetch` is one request. The guest follows a redirect by another call, which is so
// judged, asked about and recorded as any other.

#include <algorithm>
#include <memory>
#include <mutex>

#include "base/model/labels.h"
#include "base/text/utf8.h"
#include "capabilities/fetch/fetcher.h"
#include "runsdk/http.h"

namespace runsdk {
namespace internal {
namespace {

// Text that is full of escapes would be longer than its base64.
Value BodyValue(const std::string& bytes) {
  const auto escapes =
      std::ranges::count_if(bytes, [](unsigned char c) { return c < ' ' && c != '\n'; });
  if (static_cast<size_t>(escapes) <= bytes.size() / 16 && IsUtf8(bytes)) return bytes;
  return ValueWriter().Binary(std::as_bytes(std::span(bytes))).Finish();
}

Value ResultOf(const HttpResponse& response, const std::string& url) {
  ValueWriter out;
  out.BeginObject().Member("url", url).Member("status", response.status);
  out.Member("statusText", response.status_text).Member("headers", response.headers);
  if (response.status / 100 == 3 && response.headers.contains("location")) {
    const std::string location = response.header("location");
    auto next = Result<Url>::Of([&] { return Url::Normalize(location, url); });
    // The next call says what is wrong with it.
    out.Member("location", next.ok() ? next.value().text() : location);
  }
  if (response.fault == HttpResponse::Fault::kWithheld) out.Member("withheld", response.error);
  out.Member("body", response.error.empty() ? BodyValue(response.body) : Value(nullptr));
  return out.EndObject().Finish();
}

struct Judged {
  FetchRequest request;
  Value args;
  Ruling ruling;
};

class FetchFunction : public Fetcher {
 public:
  using Fetcher::Fetcher;

  // Each step of a call asks, so the last answer is kept.
  std::shared_ptr<const Judged> Judge(const Value& args) {
    static constexpr size_t kMaxKeptBytes = 32768;
    if (const std::scoped_lock lock(mutex_); last_ && last_->args == args) return last_;
    const FetchRequest request = FetchRequest::Read(args);
    auto judged =
        std::make_shared<const Judged>(request, request.ToArguments(), egress().Judge(request));
    const std::scoped_lock lock(mutex_);
    if (args.text().size() <= kMaxKeptBytes) last_ = judged;
    return judged;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const Judged> last_;
};

}  // namespace
}  // namespace internal

FunctionSet Http(const HttpOptions& options) {
  if (options.endpoints.empty()) throw Error(code::kInvalidOption, "fetch needs `endpoints`");
  const auto fetcher = std::make_shared<internal::FetchFunction>(options);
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
                      .timeout_ms = fetcher->call_timeout_ms()},
          .check = [fetcher](const CallInfo&, const Value& args,
                             const Callback<Value>& done) { done(fetcher->Judge(args)->args); },
          .run =
              [fetcher](Call& call, const Value& args, const Callback<Value>& done) {
                const auto judged = fetcher->Judge(args);
                done(fetcher->Fetch(call, judged->request, judged->ruling, internal::ResultOf));
              },
          .effect_of = [fetcher](const Value& args) { return fetcher->Judge(args)->ruling.effect; },
          .standard_fetch = true,
          .possible_labels = labels});
}

}  // namespace runsdk
