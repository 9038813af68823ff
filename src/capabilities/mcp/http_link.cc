// A server that speaks streamable HTTP: each message is a POST, and its answer JSON or a stream.

#include "base/net/event_stream.h"
#include "base/net/url.h"
#include "base/text/utf8.h"
#include "capabilities/mcp/link.h"

namespace runsdk::internal::mcp {
namespace {

constexpr int64_t kTellTimeoutMs = 2000;
constexpr int64_t kPostTimeoutMs = 15'000;
constexpr int kMaxReplies = 32;
// The stream that belongs to no request.
constexpr int64_t kUnrelated = 0;

bool IsEventStream(const HttpResponse& response) {
  return response.status == 200 &&
         LowerCase(response.header("content-type")).starts_with("text/event-stream");
}

// A short one could be a word that a result has by chance.
bool IsCredential(const std::string& header, std::string_view value) {
  static constexpr std::array kSigns{"auth", "key", "token", "secret", "cookie"};
  return value.size() >= (header == "authorization" ? 8 : 12) &&
         std::ranges::any_of(
             kSigns, [&](const char* sign) { return header.find(sign) != std::string::npos; });
}

// A cookie or a scheme with parameters has its secret in any of them.
std::vector<std::string> WordsOfHeader(const std::string& value) {
  std::vector<std::string> words(1);
  for (const char c : value) {
    const bool parts = std::string_view(" ;,=\"").find(c) != std::string::npos;
    parts ? static_cast<void>(words.emplace_back()) : words.back().push_back(c);
  }
  return words;
}

std::string WithMarksFor(std::string_view secret, const std::string& text) {
  std::string out;
  size_t from = 0;
  for (size_t at = 0; (at = text.find(secret, from)) != std::string::npos;
       from = at + secret.size())
    out.append(text, from, at - from).append("[secret]");
  return out.append(text, from);
}

class HttpLink final : public Link, public std::enable_shared_from_this<HttpLink> {
 public:
  HttpLink(const McpServer& server, HttpClient& http, std::function<void()> on_change)
      : Link(std::move(on_change)), url_(server.url), http_(http) {
    for (const auto& [name, value] : server.headers) headers_[LowerCase(name)] = value;
  }

  void Start(int64_t id, const Outgoing& request) override {
    HttpRequest post = PostOf(RequestMessage(id, request.method, request.params));
    post.headers.insert(request.headers.begin(), request.headers.end());
    post.at_most_once = request.at_most_once;
    if (Claim(id)) Follow(id, std::move(post), std::make_shared<EventStream>());
  }

  void End(int64_t id, bool responded) override {
    const std::scoped_lock lock(mutex_);
    // A stream that is left to end by itself leaves its connection for the next.
    if (const auto open = tickets_.extract(id)) http_.Cancel(open.mapped(), responded ? 1000 : 0);
  }

  void Post(const Value& message) override { Post(message, nullptr); }
  void Reply(const Value& message) override {
    // Each takes a socket, and a server can ask for any number.
    if (replies_.use_count() <= kMaxReplies) Post(message, replies_);
  }
  void Tell(const Value& message) override { http_.Fetch(Brief(PostOf(message))); }

  void SetRevision(const std::string& revision) override {
    const std::scoped_lock lock(mutex_);
    headers_["mcp-protocol-version"] = revision;
  }

  void SetToken(const std::string& token) override {
    const std::scoped_lock lock(mutex_);
    if (!token.empty()) headers_["authorization"] = "Bearer " + token;
  }

  void Listen() override {
    if (Claim(kUnrelated)) Follow(kUnrelated, RequestOf("GET"), std::make_shared<EventStream>());
  }

  bool is_http() const override { return true; }
  bool alive() override { return !ended_; }

  void Close() override {
    const bool was_alive = !ended_.exchange(true);
    router().FailAll({Trouble::Kind::kLost, "it was closed"});
    {
      const std::scoped_lock lock(mutex_);
      for (const auto& [id, ticket] : std::exchange(tickets_, {})) http_.Cancel(ticket);
    }
    if (was_alive && has_session()) http_.Fetch(Brief(RequestOf("DELETE")));
  }

 private:
  static HttpRequest Brief(HttpRequest request) {
    request.timeout_ms = kTellTimeoutMs;
    return request;
  }

  bool has_session() {
    const std::scoped_lock lock(mutex_);
    return headers_.contains("mcp-session-id");
  }

  HttpRequest RequestOf(const char* method) {
    const std::scoped_lock lock(mutex_);
    HttpRequest request{
        .method = method, .url = url_, .headers = headers_, .max_body_bytes = kMaxMessageBytes};
    request.headers["accept"] = "text/event-stream";
    return request;
  }

  HttpRequest PostOf(const Value& message) {
    HttpRequest post = RequestOf("POST");
    post.body = PlainJson(message);
    post.headers["accept"] = "application/json, text/event-stream";
    post.headers["content-type"] = "application/json";
    const std::string method = TextIn(message, "method");
    if (!method.empty()) post.headers["mcp-method"] = method;
    // No revision is agreed yet, and a server may refuse a header that names one which it lacks.
    if (method == "initialize") post.headers.erase("mcp-protocol-version");
    return post;
  }

  // Gives false if it has a transfer already.
  bool Claim(int64_t id) {
    if (ended_) router().Fail(id, {Trouble::Kind::kSessionExpired, "its session has ended"});
    const std::scoped_lock lock(mutex_);
    return !ended_ && tickets_.try_emplace(id).second;
  }

  void Follow(int64_t id, HttpRequest request, const std::shared_ptr<EventStream>& stream) {
    const bool resumes = request.method == "GET";
    const auto on_data = [weak = weak_from_this(), id, stream](HttpResponse& response) {
      const auto self = weak.lock();
      if (!self || !IsEventStream(response)) return self != nullptr;
      self->TakeSession(response);
      stream->Feed(std::exchange(response.body, {}),
                   [&](const std::string& data) { self->Receive(data, id); });
      return stream->pending_bytes() <= kMaxMessageBytes;
    };
    const auto on_end = [weak = weak_from_this(), id, stream,
                         resumes](const HttpResponse& response) {
      if (const auto self = weak.lock()) self->OnEnd(id, response, stream, resumes);
    };
    const HttpClient::Ticket ticket = http_.Start(std::move(request), on_data, on_end);
    const std::scoped_lock lock(mutex_);
    const auto wanted = tickets_.find(id);
    if (wanted == tickets_.end()) return http_.Cancel(ticket);
    wanted->second = std::max(wanted->second, ticket);
  }

  void TakeSession(const HttpResponse& response) {
    const std::string session = response.header("mcp-session-id");
    const std::scoped_lock lock(mutex_);
    if (!session.empty() && HasHandshake(headers_["mcp-protocol-version"]))
      headers_.try_emplace("mcp-session-id", session);
  }

  void Post(const Value& message, const std::shared_ptr<int>& counted) {
    HttpRequest post = PostOf(message);
    post.timeout_ms = kPostTimeoutMs;
    http_.Start(std::move(post), nullptr, [counted](const HttpResponse&) {});
  }

  // A server that repeats our credentials must not hand them to the script.
  Value Scrubbed(const Value& message) override {
    std::string text(message.text());
    for (const auto& [name, value] : RequestOf("GET").headers) {
      for (const Value secret : WordsOfHeader(value)) {
        const std::string_view spelt = secret.text().substr(1, secret.text().size() - 2);
        if (IsCredential(name, spelt)) text = WithMarksFor(spelt, text);
      }
    }
    return text == message.text() ? message : Value::Parse(std::move(text));
  }

  void OnEnd(int64_t id, const HttpResponse& response, const std::shared_ptr<EventStream>& stream,
             bool resumes) {
    std::unique_lock lock(mutex_);
    const bool may_resume = tickets_.contains(id) && HasHandshake(headers_["mcp-protocol-version"]);
    lock.unlock();
    const bool goes_on =
        id == kUnrelated || (!stream->last_id().empty() && !router().IsSettled(id));
    if (may_resume && goes_on && IsEventStream(response)) {
      HttpRequest again = RequestOf("GET");
      again.delay_ms = std::max<int64_t>(stream->retry_ms().value_or(1000), 100);
      if (!stream->last_id().empty()) again.headers["last-event-id"] = stream->last_id();
      stream->DropPartial();
      return Follow(id, std::move(again), stream);
    }
    if (id == kUnrelated) {
      // With 405, the server has said that it has no such stream.
      if (response.status != 405) End(id, true);
    } else if (resumes) {
      router().Fail(id, {Trouble::Kind::kLost, "its stream broke off"});
    } else {
      Conclude(id, response);
    }
  }

  void Conclude(int64_t id, const HttpResponse& response) {
    using Kind = Trouble::Kind;
    const int status = response.status;
    const std::string challenge = response.header("www-authenticate");
    if (status == 401 ||
        (status == 403 && challenge.find("insufficient_scope") != std::string::npos))
      return router().Fail(id, {Kind::kChallenged, "it wants a login", status, challenge});
    // The specification says 404, but many a server says 400 about its session.
    if (has_session() &&
        (status == 404 ||
         (status == 400 && LowerCase(response.body).find("session") != std::string::npos))) {
      ended_ = true;
      return router().Fail(id, {Kind::kSessionExpired, "its session has ended", status});
    }
    if (response.ok()) TakeSession(response);
    // A gateway can fail after the server has acted.
    if (response.error.empty() && status < 500) Receive(response.body, id);
    const bool refused = status / 100 == 3 || status / 100 == 4 || !response.sent;
    const std::string why = status >= 300 ? "it answered with HTTP " + std::to_string(status)
                            : response.error.empty() ? "its answer is not one of MCP"
                                                     : response.error;
    router().Fail(
        id,
        Trouble(refused ? Kind::kUnavailable : Kind::kLost, why, status)
            .Saying(status / 100 == 3
                        ? response.header("location")
                        : Excerpt(Scrubbed(Excerpt(response.body, 65536)).As<std::string>(), 200)));
  }

  const std::string url_;
  HttpClient& http_;
  std::atomic<bool> ended_ = false;
  // Each Reply has a copy until it ends.
  const std::shared_ptr<int> replies_ = std::make_shared<int>();
  std::mutex mutex_;
  // Those of every request, by their names in lower case.
  Headers headers_;
  std::map<int64_t, HttpClient::Ticket> tickets_;
};

}  // namespace

std::shared_ptr<Link> ReachByHttp(const McpServer& server, HttpClient& http,
                                  std::function<void()> on_change) {
  return std::make_shared<HttpLink>(server, http, std::move(on_change));
}

}  // namespace runsdk::internal::mcp
