#include "support/delay_proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>
#include <deque>
#include <list>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <stop_token>
#include <string_view>
#include <system_error>
#include <utility>

namespace runsdk::test {
namespace {

using ProxyClock = std::chrono::steady_clock;

sockaddr_in Loopback(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

void TurnOn(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

int BoundSocket(uint16_t port) {
  const int bound = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  TurnOn(bound, SOL_SOCKET, SO_REUSEADDR);
  const sockaddr_in address = Loopback(port);
  if (bind(bound, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return bound;
  const int error = errno;
  close(bound);
  throw std::system_error(error, std::generic_category(), "the proxy cannot bind its port");
}

class ProxySocket {
 public:
  explicit ProxySocket(int descriptor) : descriptor_(descriptor) {
    TurnOn(descriptor_, IPPROTO_TCP, TCP_NODELAY);
  }
  // The shutdown ends the connection even if a child that was just forked holds the socket too.
  ~ProxySocket() {
    shutdown(descriptor_, SHUT_RDWR);
    close(descriptor_);
  }
  ProxySocket(const ProxySocket&) = delete;
  ProxySocket& operator=(const ProxySocket&) = delete;

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

// One direction of a connection.
class DelayLine {
 public:
  // Queues what `from` has sent, or the end of its stream. Returns whether there was data.
  bool Receive(int from, ProxyClock::time_point due) {
    std::array<char, 65536> buffer;
    const ssize_t size = recv(from, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    receiving_ = size > 0;
    chunks_.push_back({due, {buffer.data(), receiving_ ? static_cast<size_t>(size) : 0}});
    return receiving_;
  }

  // Sends what is due, as far as `to` has room. Returns whether any data was sent.
  bool Deliver(int to, ProxyClock::time_point now) {
    bool delivered = false;
    blocked_ = false;
    while (!blocked_ && !chunks_.empty() && chunks_.front().due <= now) {
      std::string& bytes = chunks_.front().bytes;
      const ssize_t sent = send(to, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (bytes.empty() || (sent < 0 && errno != EAGAIN && errno != EINTR)) {
        End(to);
        break;
      }
      if (sent > 0) {
        delivered = true;
        bytes.erase(0, static_cast<size_t>(sent));
      }
      blocked_ = !bytes.empty();
      if (!blocked_) chunks_.pop_front();
    }
    return delivered;
  }

  bool receiving() const { return receiving_; }
  bool blocked() const { return blocked_; }
  bool ended() const { return !receiving_ && chunks_.empty(); }
  ProxyClock::time_point next_due() const {
    return blocked_ || chunks_.empty() ? ProxyClock::time_point::max() : chunks_.front().due;
  }

 private:
  // A chunk without bytes is the end of the stream.
  struct Chunk {
    ProxyClock::time_point due;
    std::string bytes;
  };

  void End(int to) {
    shutdown(to, SHUT_WR);
    receiving_ = false;
    chunks_.clear();
  }

  std::deque<Chunk> chunks_;
  bool receiving_ = true;
  bool blocked_ = false;
};

struct ProxyConnection {
  explicit ProxyConnection(int accepted) : client(accepted) {}

  ProxySocket client;
  ProxySocket server{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  DelayLine to_server;
  DelayLine to_client;
  size_t number = 0;
  // Whether the client's next data starts a round trip.
  bool answered = true;
};

// A socket with nothing to wait for is left out, since poll would report its hang-up for ever.
pollfd InterestIn(const ProxySocket& socket, const DelayLine& from, const DelayLine& to) {
  const int events = (from.receiving() ? POLLIN : 0) | (to.blocked() ? POLLOUT : 0);
  return {.fd = events == 0 ? -1 : socket.get(), .events = static_cast<short>(events)};
}

// The listener and the connections, which last from a Restore to the next Cut.
class Relay {
 public:
  struct Settings {
    uint16_t port;
    uint16_t server_port;
    std::chrono::microseconds delay;
    // The mutex guards the counts.
    std::mutex& mutex;
    std::vector<int64_t>& round_trips;
  };

  explicit Relay(const Settings& settings)
      : settings_(settings), listener_(BoundSocket(settings.port)) {
    if (listen(listener_.get(), SOMAXCONN) != 0)
      throw std::system_error(errno, std::generic_category(), "the proxy cannot listen");
  }

  void Run(const std::stop_token& stop) {
    // By default the kernel may add 50 microseconds to each timeout.
    prctl(PR_SET_TIMERSLACK, 1UL);
    const std::stop_callback wake(stop, [this] { shutdown(listener_.get(), SHUT_RDWR); });
    while (!stop.stop_requested()) {
      Wait();
      Forward();
      if (polled_.back().revents != 0) Accept();
    }
    connections_.clear();
  }

 private:
  void Wait() {
    polled_.clear();
    auto due = ProxyClock::time_point::max();
    for (const ProxyConnection& each : connections_) {
      polled_.push_back(InterestIn(each.client, each.to_server, each.to_client));
      polled_.push_back(InterestIn(each.server, each.to_client, each.to_server));
      due = std::min({due, each.to_server.next_due(), each.to_client.next_due()});
    }
    polled_.push_back({.fd = listener_.get(), .events = POLLIN});
    const int64_t nanos =
        std::max<int64_t>(0, std::chrono::nanoseconds(due - ProxyClock::now()).count());
    const timespec timeout{.tv_sec = nanos / 1'000'000'000, .tv_nsec = nanos % 1'000'000'000};
    ppoll(polled_.data(), polled_.size(), due == ProxyClock::time_point::max() ? nullptr : &timeout,
          nullptr);
  }

  void Forward() {
    const auto now = ProxyClock::now();
    const auto due = now + settings_.delay;
    size_t next = 0;
    for (ProxyConnection& each : connections_) {
      const bool from_client = polled_[next++].revents != 0 && each.to_server.receiving();
      const bool from_server = polled_[next++].revents != 0 && each.to_client.receiving();
      if (from_client && each.to_server.Receive(each.client.get(), due) && each.answered) {
        each.answered = false;
        const std::lock_guard lock(settings_.mutex);
        ++settings_.round_trips[each.number];
      }
      if (from_server) each.to_client.Receive(each.server.get(), due);
      each.to_server.Deliver(each.server.get(), now);
      if (each.to_client.Deliver(each.client.get(), now)) each.answered = true;
    }
    connections_.remove_if([](const ProxyConnection& each) {
      return each.to_server.ended() && each.to_client.ended();
    });
  }

  void Accept() {
    const int accepted = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC);
    if (accepted < 0) return;
    ProxyConnection& added = connections_.emplace_back(accepted);
    const sockaddr_in server = Loopback(settings_.server_port);
    const auto* address = reinterpret_cast<const sockaddr*>(&server);
    if (connect(added.server.get(), address, sizeof server) != 0) return connections_.pop_back();
    const std::lock_guard lock(settings_.mutex);
    added.number = settings_.round_trips.size();
    settings_.round_trips.push_back(0);
  }

  Settings settings_;
  ProxySocket listener_;
  std::list<ProxyConnection> connections_;
  // The client and the server of each connection in turn, and then the listener.
  std::vector<pollfd> polled_;
};

}  // namespace

DelayProxy::DelayProxy(const std::string& url, std::chrono::microseconds delay) : delay_(delay) {
  static constexpr std::string_view kHost = "@127.0.0.1:";
  const size_t host = url.find(kHost);
  if (host == std::string::npos) throw std::runtime_error("the proxy forwards only to 127.0.0.1");
  const size_t port = host + kHost.size();
  size_t digits = 0;
  server_port_ = static_cast<uint16_t>(std::stoi(url.substr(port), &digits));

  reservation_ = BoundSocket(0);
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(reservation_, reinterpret_cast<sockaddr*>(&address), &size);
  port_ = ntohs(address.sin_port);
  url_ = url.substr(0, port) + std::to_string(port_) + url.substr(port + digits);
  Restore();
}

DelayProxy::~DelayProxy() {
  Cut();
  close(reservation_);
}

int64_t DelayProxy::round_trips() const {
  const std::lock_guard lock(mutex_);
  return std::reduce(round_trips_.begin(), round_trips_.end());
}

std::vector<int64_t> DelayProxy::round_trips_by_connection() const {
  const std::lock_guard lock(mutex_);
  return round_trips_;
}

double DelayProxy::CpuSeconds() {
  clockid_t clock{};
  timespec used{};
  if (!thread_.joinable() || pthread_getcpuclockid(thread_.native_handle(), &clock) != 0 ||
      clock_gettime(clock, &used) != 0) {
    throw std::runtime_error("cannot read the proxy's CPU time");
  }
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

void DelayProxy::Cut() { thread_ = {}; }

void DelayProxy::Restore() {
  if (thread_.joinable()) return;
  auto relay =
      std::make_unique<Relay>(Relay::Settings{port_, server_port_, delay_, mutex_, round_trips_});
  thread_ =
      std::jthread([relay = std::move(relay)](const std::stop_token& stop) { relay->Run(stop); });
}

}  // namespace runsdk::test
