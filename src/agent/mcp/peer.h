#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "base/net/mcp_protocol.h"

namespace runsdk::cli {

namespace mcp = internal::mcp;

// Becomes the error of a response.
struct RpcError : std::runtime_error {
  RpcError(int number, const std::string& message, Value more = {})
      : std::runtime_error(message), code(number), data(std::move(more)) {}

  int code;
  Value data;
};

// The client of `runsdk mcp`, at the other end of the standard streams. Any thread may use it.
class McpPeer {
 public:
  // From now on SIGTERM, SIGINT and SIGHUP only end Listen. It must be made before any thread is.
  McpPeer();

  // Hands on each request and notification, until the input ends. Gives false after a signal.
  bool Listen(const std::function<void(const Value&)>& take);
  void Send(const Value& message);
  // Gives the result, or `undefined` if none comes. It calls `meanwhile` every few seconds.
  Value Ask(const std::string& method, const Value& params, const std::stop_token& stop,
            const std::function<void()>& meanwhile);

 private:
  void TakeLine(std::string_view line, const std::function<void(const Value&)>& take);

  int signals_ = -1;
  std::mutex output_mutex_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  int64_t last_id_ = 0;
  // By the text of their ids.
  std::map<std::string, std::optional<Value>, std::less<>> awaited_;
  bool gone_ = false;
};

// One call of a tool, and what its client can do.
struct McpCall {
  Value params;
  bool stateless = false;
  Value capabilities;
  // The name that it gives itself.
  std::string client;
  std::stop_token stop;
};

}  // namespace runsdk::cli
