#include "capabilities/mcp/session.h"

#include "base/text/utf8.h"

namespace runsdk::internal::mcp {
namespace {

// Some servers ignore a request that they do not know.
constexpr int64_t kProbeMs = 2000;
constexpr int64_t kAfterRefusalMs = 2000;

double ErrorCode(const Value& response) {
  return NumberIn(MemberOf(response, "error"), "code").value_or(0);
}

}  // namespace

Exchange::Exchange(std::shared_ptr<Link> link, int64_t id, const Outgoing& request,
                   bool tells_cancel)
    : link_(std::move(link)), id_(id), tells_cancel_(tells_cancel) {
  link_->router().Open(id_, request.asker);
  link_->Start(id_, request);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only memory can fail.
Exchange::~Exchange() {
  const bool is_settled = settled();
  if (!is_settled && tells_cancel_)
    link_->Tell(RequestMessage({}, "notifications/cancelled", Value::Object({{"requestId", id_}})));
  // To decline would be an answer, on which the tool might act.
  if (!is_settled && !question_.is_undefined())
    link_->Tell(ErrorMessage(question_, kInternalError, "the call was cancelled"));
  link_->End(id_, is_settled);
  for (const Value& reply : link_->router().Close(id_)) link_->Post(reply);
}

Value Exchange::Take(Clock::time_point deadline, const std::stop_token& stop) {
  Value message = link_->router().Next(id_, deadline, stop);
  if (message["method"] == "elicitation/create") question_ = message["id"];
  return message;
}

Value Exchange::Next(Clock::time_point deadline, const std::stop_token& stop) try {
  return Take(deadline, stop);
} catch (const Trouble& trouble) {
  if (trouble.kind != Trouble::Kind::kTimedOut) throw;
  // It may only be waiting for us, and is then better refused than left in doubt.
  const MessageRouter::Replies replies = link_->router().RefuseStrays(id_);
  if (replies.empty()) throw;
  for (const Value& reply : replies) link_->Post(reply);
  return Take(After(kAfterRefusalMs), stop);
}

Value Exchange::Response(Clock::time_point deadline, const std::stop_token& stop) {
  for (;;) {
    if (Value message = Next(deadline, stop); TextIn(message, "method").empty()) return message;
    if (Clock::now() >= deadline)
      throw Trouble(Trouble::Kind::kTimedOut, "it did not answer in time");
  }
}

void Exchange::Answer(const Value& result) {
  link_->router().OnAnswered(id_);
  link_->Post(ResultMessage(std::exchange(question_, {}), result));
}

std::unique_ptr<Exchange> Session::Begin(Outgoing request) {
  const int64_t id = ++last_id_;
  const bool stateless = revision_ == kStateless;
  Value meta = request.asker ? Value::Object({{"progressToken", id}}) : Value::Object();
  if (stateless) {
    const Value modes = Value::Object({{"form", Value::Object()}, {"url", Value::Object()}});
    meta =
        Merged(meta, Value::Object({{kMetaRevision, kStateless},
                                    {kMetaClient, Implementation()},
                                    {kMetaCapabilities, Value::Object({{"elicitation", modes}})}}));
  }
  if (meta != Value::Object())
    request.params = Merged(request.params, Value::Object({{"_meta", meta}}));
  const bool greets = request.method == "initialize" || request.method == "server/discover";
  // Without a session, to close the stream of a request is to cancel it.
  return std::make_unique<Exchange>(link_, id, request,
                                    !greets && !(stateless && link_->is_http()));
}

void Session::Speak(std::string_view revision) {
  revision_ = revision;
  link_->SetRevision(revision_);
}

void Session::Greet(bool probe, Clock::time_point deadline, const std::stop_token& stop) {
  std::unique_ptr<Exchange> discovery;
  for (int tries = 0; probe && tries < 2; ++tries) {
    Speak(kStateless);
    discovery = Begin({.method = "server/discover"});
    try {
      const Value response = discovery->Response(
          link_->is_http() ? deadline : std::min(deadline, After(kProbeMs)), stop);
      discovery.reset();
      if (TakeDiscovery(response)) return;
      const auto offered = ListIn(MemberOf(response["error"], "data"), "supported");
      if (ErrorCode(response) != kUnsupportedRevision ||
          std::ranges::count(offered, Value(kStateless)) == 0)
        break;
    } catch (const Trouble& trouble) {
      const bool silent = trouble.kind == Trouble::Kind::kTimedOut && !link_->is_http();
      if (silent) break;
      if (trouble.status == 0 || trouble.kind == Trouble::Kind::kChallenged) throw;
      discovery.reset();
      break;
    }
  }
  Speak(kWithHandshake[0]);
  const Value can = Value::Object({{"elicitation", Value::Object({{"form", Value::Object()}})}});
  const Value params = Value::Object(
      {{"protocolVersion", revision_}, {"capabilities", can}, {"clientInfo", Implementation()}});
  const Value response =
      Begin({.method = "initialize", .params = params})->Response(deadline, stop);
  // One that was only slow to start has answered both by now.
  if (ErrorCode(response) != 0 && discovery && discovery->settled() &&
      TakeDiscovery(discovery->Response(deadline, stop)))
    return;
  TakeHandshake(response);
}

bool Session::TakeDiscovery(const Value& response) {
  if (std::ranges::count(ListIn(response["result"], "supportedVersions"), Value(kStateless)) == 0)
    return false;
  Speak(kStateless);
  capabilities_ = response["result"]["capabilities"];
  instructions_ = TextIn(response["result"], "instructions");
  return true;
}

void Session::TakeHandshake(const Value& response) {
  const Value result = ResultOf(response);
  const std::string revision = TextIn(result, "protocolVersion");
  if (!HasHandshake(revision)) {
    throw Trouble(Trouble::Kind::kUnavailable, "it speaks the revision \"" + Excerpt(revision, 40) +
                                                   "\" of MCP, which this client does not");
  }
  Speak(revision);
  capabilities_ = result["capabilities"];
  instructions_ = TextIn(result, "instructions");
  link_->Tell(RequestMessage({}, "notifications/initialized", {}));
  link_->Listen();
}

void Session::Listen() {
  if (revision_ != kStateless) return link_->Listen();
  const std::scoped_lock lock(mutex_);
  if (MemberOf(MemberOf(capabilities_, "tools"), "listChanged") != true ||
      (subscription_ && !subscription_->settled()))
    return;
  const Value wanted = Value::Object({{"toolsListChanged", true}});
  subscription_ = Begin(
      {.method = "subscriptions/listen", .params = Value::Object({{"notifications", wanted}})});
}

Value ResultOf(const Value& response) {
  if (response["result"].kind() == Value::Kind::kObject) return response["result"];
  throw Trouble(Trouble::Kind::kUnavailable, "it answered with an error")
      .Saying(Excerpt(TextIn(response["error"], "message"), 500));
}

}  // namespace runsdk::internal::mcp
