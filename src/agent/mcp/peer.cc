#include "agent/mcp/peer.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>

namespace runsdk::cli {

McpPeer::McpPeer() {
  sigset_t signals{};
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  signals_ = signalfd(-1, &signals, SFD_CLOEXEC);
}

bool McpPeer::Listen(const std::function<void(const Value&)>& take) {
  std::array<pollfd, 2> ready{
      {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = signals_, .events = POLLIN}}};
  std::array<char, 65536> buffer{};
  std::string line;
  while (poll(ready.data(), ready.size(), -1) < 0 || ready[1].revents == 0) {
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (count <= 0) break;
    for (const char c : std::string_view(buffer.data(), static_cast<size_t>(count))) {
      if (c == '\n') {
        TakeLine(std::exchange(line, {}), take);
      } else if (line.size() <= mcp::kMaxMessageBytes) {
        line += c;
      }
    }
  }
  if (ready[1].revents == 0) TakeLine(line, take);
  const std::scoped_lock lock(mutex_);
  gone_ = true;
  changed_.notify_all();
  return ready[1].revents == 0;
}

void McpPeer::TakeLine(std::string_view line, const std::function<void(const Value&)>& take) {
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  if (line.find_first_not_of(" \t\r") == std::string::npos) return;
  if (line.size() > mcp::kMaxMessageBytes)
    return Send(mcp::ErrorMessage(nullptr, mcp::kInvalidRequest, "a message may have 64 MiB"));
  Value message;
  try {
    message = ParsePlainJson(line);
  } catch (const Error& error) {
    return Send(mcp::ErrorMessage(nullptr, mcp::kParseError, error.what()));
  }
  const Value id = MemberOf(message, "id");
  const bool has_id = id.kind() >= Value::Kind::kNumber && id.kind() <= Value::Kind::kString;
  const bool is_rpc = TextIn(message, "jsonrpc") == "2.0";
  if (is_rpc && !TextIn(message, "method").empty() && (has_id || id.is_undefined()))
    return take(message);
  if (!is_rpc || (message["result"].is_undefined() && message["error"].is_undefined()))
    return Send(mcp::ErrorMessage(has_id ? id : Value(nullptr), mcp::kInvalidRequest,
                                  "this is not one message of JSON-RPC 2.0"));
  const std::scoped_lock lock(mutex_);
  if (const auto found = awaited_.find(id.text()); found != awaited_.end())
    found->second = message["result"];
  changed_.notify_all();
}

void McpPeer::Send(const Value& message) {
  const std::string line = PlainJson(message) + "\n";
  const std::scoped_lock lock(output_mutex_);
  std::cout << line << std::flush;
}

Value McpPeer::Ask(const std::string& method, const Value& params, const std::stop_token& stop,
                   const std::function<void()>& meanwhile) {
  std::unique_lock lock(mutex_);
  const Value id = ++last_id_;
  const auto answer = awaited_.emplace(id.text(), std::nullopt).first;
  lock.unlock();
  Send(mcp::RequestMessage(id, method, params));
  for (;; meanwhile()) {
    const std::scoped_lock waiting(lock);
    if (changed_.wait_for(lock, stop, std::chrono::seconds(5),
                          [&] { return answer->second || gone_; }) ||
        stop.stop_requested())
      break;
  }
  if (stop.stop_requested())
    Send(mcp::RequestMessage({}, "notifications/cancelled", Value::Object({{"requestId", id}})));
  lock.lock();
  return awaited_.extract(answer).mapped().value_or(Value());
}

}  // namespace runsdk::cli
