#include "base/net/http_client.h"

#include <algorithm>
#include <csignal>
#include <future>
#include <thread>
#include <unordered_map>
#include <utility>

#include "base/net/transfer.h"
#include "base/os/crypto.h"
#include "base/os/loop.h"

namespace runsdk::internal {

// libcurl on a loop and a thread of their own, since handshakes take time.
class HttpClient::Engine {
 public:
  Engine() {
    // OpenSSL is ours to start, so that it reads no configuration.
    static const CURLcode kStarted = (Sha256(""), curl_global_init(CURL_GLOBAL_DEFAULT));
    if (kStarted == CURLE_OK) multi_.reset(curl_multi_init());
    if (!multi_) throw std::runtime_error("cannot start libcurl");
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, &OnSocket);
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, &OnTimer);
    curl_multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, kMaxIdleConnections);
    thread_ = std::thread([this] { Work(); });
  }

  ~Engine() {
    loop_.Post([this] { closed_ = true; });
    thread_.join();
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  void Start(Ticket ticket, std::shared_ptr<Transfer> transfer) {
    loop_.Post([this, ticket, transfer = std::move(transfer)] {
      Entry& entry = entries_[ticket];
      entry.transfer = transfer;
      After(transfer->request().delay_ms, entry.start, [this, ticket] { Begin(ticket); });
    });
  }

  void Cancel(Ticket ticket, int64_t delay_ms) {
    loop_.Post([this, ticket, delay_ms] {
      if (const auto found = entries_.find(ticket); found != entries_.end())
        After(delay_ms, found->second.cancel, [this, ticket] { End(ticket, "it was cancelled"); });
    });
  }

 private:
  static constexpr long kMaxIdleConnections = 64;

  struct Entry {
    std::shared_ptr<Transfer> transfer;
    std::optional<Timer> start;
    std::optional<Timer> cancel;
  };

  static int OnSocket(CURL*, curl_socket_t socket, int what, void* given, void*) try {
    Engine& self = *static_cast<Engine*>(given);
    if (what == CURL_POLL_REMOVE) {
      self.watchers_.erase(socket);
    } else {
      self.watchers_.try_emplace(socket, self.loop_, socket, [&self, socket] { self.Act(socket); })
          .first->second.Watch((what & CURL_POLL_IN) != 0, (what & CURL_POLL_OUT) != 0);
    }
    return 0;
  } catch (const std::exception&) {
    return -1;
  }

  static int OnTimer(CURLM*, long delay_ms, void* given) {
    Timer& timer = static_cast<Engine*>(given)->timer_;
    delay_ms < 0 ? timer.Stop() : timer.Start(delay_ms);
    return 0;
  }

  void Work() {
    sigset_t pipe_signal{};
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, nullptr);
    loop_.RunUntil([this] { return closed_; });
    while (!entries_.empty()) End(entries_.begin()->first, "the client was closed");
    multi_.reset();
  }

  void After(int64_t delay_ms, std::optional<Timer>& timer, std::function<void()> action) {
    delay_ms > 0 ? timer.emplace(loop_, std::move(action)).Start(delay_ms) : action();
  }

  void Begin(Ticket ticket) {
    Transfer& transfer = *entries_.at(ticket).transfer;
    if (!transfer.Prepare()) return End(ticket, "a header has characters that it may not have");
    tickets_[transfer.handle()] = ticket;
    if (curl_multi_add_handle(multi_.get(), transfer.handle()) != CURLM_OK)
      return End(ticket, "libcurl could not start it");
    Act(CURL_SOCKET_TIMEOUT);
  }

  void Act(curl_socket_t socket) {
    int count = 0;
    curl_multi_socket_action(multi_.get(), socket, 0, &count);
    while (const CURLMsg* done = curl_multi_info_read(multi_.get(), &count)) {
      const CURLcode result = done->data.result;
      End(tickets_.at(done->easy_handle), result == CURLE_OK ? "" : curl_easy_strerror(result),
          result == CURLE_OPERATION_TIMEDOUT);
    }
  }

  void End(Ticket ticket, const std::string& error, bool timed_out = false) {
    const auto entry = entries_.extract(ticket);
    Transfer& transfer = *entry.mapped().transfer;
    if (tickets_.erase(transfer.handle()) > 0)
      curl_multi_remove_handle(multi_.get(), transfer.handle());
    transfer.End(error, timed_out);
  }

  Loop loop_;
  Timer timer_{loop_, [this] { Act(CURL_SOCKET_TIMEOUT); }};
  std::unordered_map<curl_socket_t, Watcher> watchers_;
  std::unordered_map<Ticket, Entry> entries_;
  std::unordered_map<CURL*, Ticket> tickets_;
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{nullptr, curl_multi_cleanup};
  bool closed_ = false;
  std::thread thread_;
};

HttpClient::HttpClient() = default;

HttpClient::~HttpClient() { Close(); }

HttpClient::Ticket HttpClient::Start(HttpRequest request, OnData on_data, OnEnd on_end) {
  std::unique_lock lock(mutex_);
  if (closed_) {
    lock.unlock();
    on_end({.error = "the client is closed"});
    return 0;
  }
  if (!engine_) engine_ = std::make_unique<Engine>();
  engine_->Start(
      next_, std::make_shared<Transfer>(std::move(request), std::move(on_data), std::move(on_end)));
  return next_++;
}

void HttpClient::Cancel(Ticket ticket, int64_t delay_ms) {
  const std::scoped_lock lock(mutex_);
  if (engine_) engine_->Cancel(ticket, delay_ms);
}

HttpResponse HttpClient::Fetch(HttpRequest request, const std::stop_token& stop) {
  const auto ended = std::make_shared<std::promise<HttpResponse>>();
  std::future<HttpResponse> response = ended->get_future();
  const Ticket ticket = Start(std::move(request), nullptr,
                              [ended](HttpResponse whole) { ended->set_value(std::move(whole)); });
  const std::stop_callback on_stop(stop, [&] { Cancel(ticket); });
  return response.get();
}

void HttpClient::Close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const std::unique_ptr<Engine> engine = std::move(engine_);
  lock.unlock();
}

}  // namespace runsdk::internal
