#include "base/net/listener.h"

#include <sys/resource.h>

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <list>
#include <set>
#include <thread>

#include "base/net/url.h"
#include "base/text/encoding.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr auto kIdleTime = 60s;
constexpr auto kHeadTime = 10s;
constexpr auto kBodyTime = 60s;
// How long the client may take to accept each part of a reply.
constexpr auto kWriteTime = 30s;
// Closing at once would reset the connection, and the client might not see why it was refused.
constexpr auto kLingerTime = 2s;
constexpr uint32_t kMaxHeadBytes = 32768;
constexpr size_t kMaxBehindBytes = size_t{4} << 20;

// Half of the file descriptors are left for tasks and their fetches.
size_t MostConnections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min<size_t>(files.rlim_cur / 2, 16384);
}

std::string HeadOf(int status, Headers headers) {
  // By default, a browser may not cache a reply, sniff its type, run it, or show it in another
  // page.
  headers.insert(
      {{"cache-control", "no-store"},
       {"content-security-policy", "sandbox; default-src 'none'; frame-ancestors 'none'"},
       {"cross-origin-resource-policy", "same-origin"},
       {"referrer-policy", "same-origin"},
       {"x-content-type-options", "nosniff"}});
  std::string head =
      "HTTP/1.1 " + std::to_string(status) + " " +
      std::string(http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)))) +
      "\r\n";
  for (const auto& [name, value] : headers) {
    if (std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; }))
      head.append(name).append(": ").append(value).append("\r\n");
  }
  return head + "\r\n";
}

std::string RequireUtf8(std::string decoded) {
  if (DecodeText(decoded) != decoded)
    throw BadRequest("the URL has an escape that is not of text in UTF-8");
  return decoded;
}

}  // namespace

std::string Incoming::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::optional<std::string> Incoming::Parameter(const std::string& name) const {
  const Form fields = ParseForm(query);
  const auto found = fields.find(name);
  if (found == fields.end()) return std::nullopt;
  return RequireUtf8(found->second);
}

std::string DecodePath(std::string_view path) { return RequireUtf8(PercentDecoded(path)); }

class Listener::State {
 public:
  void Accept();
  // Closes connections that wait for their client, until connections and bytes are within limits.
  void MakeRoom();

  asio::io_context io{1};
  tcp::acceptor acceptor{io};
  asio::steady_timer pause{io};
  Handler handler;
  ErrorHandler on_error;
  size_t max_body_bytes = 0;
  size_t max_held_bytes = 0;
  size_t max_connections = MostConnections();
  int port = 0;
  std::set<std::shared_ptr<Connection>> connections;
  // The connections that wait for their client. The first has waited longest.
  std::list<Connection*> waiting;
  size_t held_bytes = 0;
  std::thread thread;
};

class Listener::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(State& state, tcp::socket socket)
      : state_(state), socket_(std::move(socket)), timer_(state.io) {
    error_code ignored;
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    peer_ = socket_.remote_endpoint(ignored).address().to_string();
  }

  void Begin() {
    parser_.emplace();
    parser_->header_limit(kMaxHeadBytes);
    parser_->body_limit(state_.max_body_bytes);
    Wait(input_.empty() ? kIdleTime : kHeadTime);
    Parse();
  }

  void Close() {
    const auto self = shared_from_this();
    error_code ignored;
    std::ignore = socket_.close(ignored);
    StopWaiting();
    over_.request_stop();
    state_.connections.erase(self);
  }

  // Frees the bytes that it holds. A client that is still sending is told why.
  void GiveWay() {
    if (phase_ != Phase::kReading) return Close();
    asio::post(state_.io, [self = shared_from_this()] {
      if (self->socket_.is_open())
        self->Refuse({503, code::kOverloaded, "too many large bodies are arriving at once"});
    });
    phase_ = Phase::kAnswering;
    parser_.reset();
    StopWaiting();
  }

  size_t held() const { return held_; }
  bool is_busy() const { return phase_ == Phase::kAnswering || phase_ == Phase::kReplying; }

 private:
  enum class Phase : uint8_t { kReading, kAnswering, kReplying, kStreaming, kClosing };

  class PendingExchange final : public Exchange {
   public:
    explicit PendingExchange(std::shared_ptr<Connection> connection)
        : connection_(std::move(connection)) {}

    void Send(Reply reply) override {
      if (!answered_.exchange(true))
        Post([reply = std::move(reply)](Connection& to) { to.Answer(reply); });
    }
    void BeginStream(Headers headers) override {
      if (!answered_.exchange(true))
        Post([headers = std::move(headers)](Connection& to) { to.Stream(headers); });
    }
    void Write(std::string bytes) override {
      Post([bytes = std::move(bytes)](Connection& to) {
        if (to.phase_ != Phase::kStreaming) return;
        if (to.output_.size() > kMaxBehindBytes) return to.Finish();
        to.Queue(bytes);
      });
    }
    void EndStream() override {
      Post([](Connection& to) {
        if (to.phase_ == Phase::kStreaming) to.Finish();
      });
    }
    std::stop_token over() const override { return connection_->over_.get_token(); }

   private:
    void Post(std::function<void(Connection&)> job) {
      asio::post(connection_->state_.io, [to = connection_, job = std::move(job)] {
        if (to->socket_.is_open()) job(*to);
      });
    }

    std::shared_ptr<Connection> connection_;
    std::atomic<bool> answered_ = false;
  };

  void Wait(std::chrono::seconds timeout) {
    if (!place_) place_ = state_.waiting.insert(state_.waiting.end(), this);
    timer_.expires_after(timeout);
    timer_.async_wait([self = shared_from_this()](error_code error) {
      if (!error && self->place_ && self->timer_.expiry() <= std::chrono::steady_clock::now())
        self->Close();
    });
  }

  void StopWaiting() {
    if (place_) state_.waiting.erase(*std::exchange(place_, std::nullopt));
    timer_.cancel();
    Hold(0);
  }

  void Hold(size_t bytes) { state_.held_bytes += bytes - std::exchange(held_, bytes); }

  void Read() {
    if (std::exchange(reading_, true)) return;
    socket_.async_read_some(asio::buffer(chunk_),
                            [self = shared_from_this()](error_code error, size_t size) {
                              self->reading_ = false;
                              if (error || !self->socket_.is_open()) return self->Close();
                              if (self->phase_ != Phase::kReading) return self->Read();
                              if (self->input_.empty() && !self->parser_->got_some())
                                self->Wait(kHeadTime);
                              self->input_.append(self->chunk_.data(), size);
                              self->Parse();
                            });
  }

  void Parse() {
    while (!input_.empty() && !parser_->is_done()) {
      error_code error;
      const bool had_head = parser_->is_header_done();
      input_.erase(0, parser_->put(asio::buffer(input_), error));
      if (error == http::error::need_more && input_.size() <= kMaxHeadBytes) break;
      if (error == http::error::body_limit)
        return Refuse(
            {413, code::kSizeLimit,
             "a body may have at most " + std::to_string(state_.max_body_bytes) + " bytes"});
      if (error == http::error::header_limit)
        return Refuse({431, code::kSizeLimit, "the headers are too long"});
      if (error) return Refuse(BadRequest("this is not HTTP/1.1: " + error.message()));
      if (had_head || !parser_->is_header_done() || parser_->is_done()) continue;
      Wait(kBodyTime);
      if (LowerCase(std::string(parser_->get()[http::field::expect])) == "100-continue")
        Queue("HTTP/1.1 100 Continue\r\n\r\n");
    }
    if (parser_->is_done()) return Dispatch();
    Hold(parser_->get().body().size());
    Read();
    state_.MakeRoom();
  }

  void Dispatch() {
    auto message = parser_->release();
    const std::string target = message.target();
    if (!target.starts_with('/') ||
        std::ranges::any_of(target, [](char c) { return c <= ' ' || c > '~'; }))
      return Refuse(BadRequest("the target is not a path in ASCII"));
    const size_t mark = std::min(target.find('?'), target.size());
    Incoming incoming{.method = message.method_string(),
                      .path = target.substr(0, mark),
                      .query = target.substr(std::min(mark + 1, target.size())),
                      .body = std::move(message.body()),
                      .peer = peer_};
    for (const auto& field : message) {
      const auto [entry, is_new] =
          incoming.headers.try_emplace(LowerCase(std::string(field.name_string())), field.value());
      if (!is_new)
        entry->second.append(entry->first == "cookie" ? "; " : ", ").append(field.value());
    }
    keeps_alive_ = message.keep_alive() && message.version() == 11;
    is_head_ = incoming.method == "HEAD";
    phase_ = Phase::kAnswering;
    StopWaiting();
    state_.handler(std::move(incoming), std::make_shared<PendingExchange>(shared_from_this()));
  }

  void Refuse(const HttpError& error) {
    keeps_alive_ = is_head_ = false;
    parser_.reset();
    Answer(state_.on_error(error));
  }

  void Answer(const Reply& reply) {
    const bool has_body = reply.status != 204 && reply.status != 304;
    Headers headers = reply.headers;
    if (has_body) headers["content-length"] = std::to_string(reply.body.size());
    if (!keeps_alive_) headers["connection"] = "close";
    phase_ = keeps_alive_ ? Phase::kReplying : Phase::kClosing;
    Queue(HeadOf(reply.status, std::move(headers)) + (has_body && !is_head_ ? reply.body : ""));
    state_.MakeRoom();
  }

  void Stream(Headers headers) {
    headers["connection"] = "close";
    phase_ = Phase::kStreaming;
    Queue(HeadOf(200, std::move(headers)));
    if (is_head_) return Finish();
    // The read serves only to notice that the client has disconnected.
    Read();
  }

  void Finish() {
    phase_ = Phase::kClosing;
    over_.request_stop();
    Queue("");
  }

  void Queue(const std::string& bytes) {
    output_ += bytes;
    if (sending_.empty()) Flush();
  }

  void Flush() {
    if (sent_ == sending_.size()) {
      sending_ = std::exchange(output_, {});
      sent_ = 0;
    }
    if (sending_.empty()) return OnFlushed();
    if (phase_ != Phase::kReading && phase_ != Phase::kAnswering) {
      Wait(kWriteTime);
      Hold(sending_.size());
    }
    socket_.async_write_some(asio::buffer(sending_) + sent_,
                             [self = shared_from_this()](error_code error, size_t size) {
                               self->sent_ += size;
                               error || !self->socket_.is_open() ? self->Close() : self->Flush();
                             });
  }

  void OnFlushed() {
    if (phase_ == Phase::kReading) return;
    StopWaiting();
    if (phase_ == Phase::kReplying) {
      phase_ = Phase::kReading;
      Begin();
    } else if (phase_ == Phase::kClosing) {
      error_code ignored;
      std::ignore = socket_.shutdown(tcp::socket::shutdown_send, ignored);
      Wait(kLingerTime);
      Read();
    }
  }

  State& state_;
  tcp::socket socket_;
  asio::steady_timer timer_;
  std::string peer_;
  Phase phase_ = Phase::kReading;
  std::optional<std::list<Connection*>::iterator> place_;
  size_t held_ = 0;
  std::array<char, 8192> chunk_{};
  std::string input_;
  std::optional<http::request_parser<http::string_body>> parser_;
  bool reading_ = false;
  bool keeps_alive_ = false;
  bool is_head_ = false;
  std::string output_;
  std::string sending_;
  size_t sent_ = 0;
  std::stop_source over_;
};

void Listener::State::Accept() {
  acceptor.async_accept([this](error_code error, tcp::socket socket) {
    if (!acceptor.is_open()) return;
    if (error) {
      // Most likely there are no descriptors left.
      pause.expires_after(50ms);
      return pause.async_wait([this](error_code) { Accept(); });
    }
    const auto connection = std::make_shared<Connection>(*this, std::move(socket));
    connections.insert(connection);
    connection->Begin();
    Accept();
  });
}

void Listener::State::MakeRoom() {
  while (connections.size() > max_connections && !waiting.empty()) waiting.front()->Close();
  for (auto next = waiting.begin(); held_bytes > max_held_bytes && next != waiting.end();) {
    // The last connection that holds bytes is spared, so that one large reply can be sent.
    if (Connection* one = *next++; one->held() > 0 && one->held() < held_bytes) one->GiveWay();
  }
}

Listener::Listener(const std::string& address, int port, int64_t max_body_bytes,
                   int64_t max_held_bytes)
    : state_(std::make_unique<State>()) {
  state_->max_held_bytes = static_cast<size_t>(max_held_bytes);
  state_->max_body_bytes = static_cast<size_t>(max_body_bytes);
  try {
    const tcp::endpoint endpoint(
        asio::ip::make_address(address == "localhost" ? "127.0.0.1" : address),
        static_cast<uint16_t>(port));
    state_->acceptor = tcp::acceptor(state_->io, endpoint);
    state_->port = state_->acceptor.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    throw Error(code::kInvalidOption, "cannot listen on \"" + VisibleText(address.substr(0, 100)) +
                                          "\", port " + std::to_string(port) + ": " +
                                          error.code().message());
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if the system cannot lock or join.
Listener::~Listener() { Stop(); }

int Listener::port() const { return state_->port; }

void Listener::Start(Handler handler, ErrorHandler on_error) {
  state_->on_error = std::move(on_error);
  state_->handler = std::move(handler);
  state_->Accept();
  state_->thread = std::thread([&state = *state_] {
    const auto work = asio::make_work_guard(state.io);
    state.io.run();
  });
}

void Listener::StopAccepting() {
  asio::post(state_->io, [&state = *state_] { state.acceptor.close(); });
}

void Listener::Stop() {
  if (!state_->thread.joinable()) return;
  state_->io.stop();
  state_->thread.join();
  state_->acceptor.close();
  state_->io.restart();
  for (int rounds = 0;
       rounds < 50 && std::ranges::any_of(state_->connections, &Connection::is_busy); ++rounds)
    state_->io.run_for(10ms);
  while (!state_->connections.empty()) (*state_->connections.begin())->Close();
  state_->io.restart();
  state_->io.poll();
}

}  // namespace runsdk::internal
