#pragma once

// An HTTP/1.1 server. It is not part of the shared library: link the target runsdk_listener.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/net/headers.h"
#include "runsdk/errors.h"

namespace runsdk::internal {

// An error that is answered with a particular HTTP status.
class HttpError : public Error {
 public:
  HttpError(int status, std::string code, const std::string& message)
      : Error(std::move(code), message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

inline HttpError BadRequest(const std::string& message) { return {400, "BAD_REQUEST", message}; }

// A complete HTTP request that the listener has received.
struct Incoming {
  // Returns an empty string if the header is missing. `name` must be in lower case.
  std::string Header(const std::string& name) const;
  // Returns a decoded field of the query. Throws an HttpError if its value is not UTF-8.
  std::optional<std::string> Parameter(const std::string& name) const;

  std::string method{};
  // The path and the query are not decoded, and contain only printable ASCII.
  std::string path{};
  std::string query{};
  Headers headers{};
  std::string body{};
  // The IP address at the other end of the connection.
  std::string peer{};
};

// Percent-decodes a path, or a part of a path. Throws an HttpError if the result is not UTF-8.
std::string DecodePath(std::string_view path);

// The listener adds headers that forbid caching, sniffing, scripts and framing, unless the reply
// sets a header of the same name. It omits a header whose value is not printable ASCII.
struct Reply {
  int status = 200;
  Headers headers{};
  std::string body{};
};

inline Reply TextReply(int status, std::string text) {
  return {.status = status,
          .headers = {{"content-type", "text/plain; charset=utf-8"}},
          .body = std::move(text)};
}

// Answers one HTTP request. Any thread may use an Exchange, even after the client has disconnected.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // Only the first call of Send or BeginStream has any effect.
  virtual void Send(Reply reply) = 0;
  virtual void BeginStream(Headers headers) = 0;

  // Appends to the stream. If the client has fallen far behind, the stream ends instead.
  virtual void Write(std::string bytes) = 0;
  virtual void EndStream() = 0;
  // A stop is requested on this token when the stream has ended, for whatever reason.
  virtual std::stop_token over() const = 0;
};

// Serves all connections on one thread, which never blocks on a client. If there are too many
// connections, or they hold too many bytes, the listener closes the connections on which it has
// waited longest for the client.
class Listener {
 public:
  // The listener's thread calls both of these, so they must neither block nor throw.
  using Handler = std::function<void(Incoming, std::shared_ptr<Exchange>)>;
  // Makes the reply to an HTTP request that is malformed or too large.
  using ErrorHandler = std::function<Reply(const HttpError&)>;

  // Binds the port. Port 0 picks a free port. `max_held_bytes` bounds the bodies that are being
  // read or written. Throws INVALID_OPTION.
  Listener(const std::string& address, int port, int64_t max_body_bytes,
           int64_t max_held_bytes = 1 << 20);
  // Every Exchange must be destroyed before its listener.
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  int port() const;
  void Start(Handler handler, ErrorHandler on_error);
  void StopAccepting();
  // Waits up to half a second for replies that are being sent, then closes every connection.
  void Stop();

 private:
  class State;
  class Connection;

  std::unique_ptr<State> state_;
};

}  // namespace runsdk::internal
