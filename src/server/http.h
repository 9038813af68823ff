#pragma once

// One request to the server, and its answer.

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/net/url.h"
#include "runsdk/runsdk.h"

namespace runsdk::server {

using internal::LowerCase;

// By their names in lower case.
using Headers = std::map<std::string, std::string>;

struct Incoming {
  std::string method{};
  // As they were sent, in printable ASCII.
  std::string path{};
  std::string query{};
  Headers headers{};
  std::string body{};
  // The address at the other end of the connection.
  std::string peer{};

  std::string Header(const std::string& name) const;
  // Of the query, decoded.
  std::optional<std::string> Parameter(std::string_view name) const;
};

struct Reply {
  int status = 200;
  Headers headers{};
  std::string body{};
};

// Any thread may use it, also after the client has gone.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // Only the first of these two counts.
  virtual void Send(Reply reply) = 0;
  virtual void BeginStream(Headers headers) = 0;

  // A stream whose client is far behind ends instead.
  virtual void Write(std::string bytes) = 0;
  virtual void EndStream() = 0;
  // Requested when a stream is over, for whatever reason.
  virtual std::stop_token over() const = 0;
};

// An error of the server's own.
class HttpError : public Error {
 public:
  HttpError(int status, std::string code, const std::string& message)
      : Error(std::move(code), message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

inline HttpError BadRequest(const std::string& message) { return {400, "BAD_REQUEST", message}; }
inline HttpError Forbidden(const std::string& message) { return {403, "FORBIDDEN", message}; }
inline HttpError NotFound(const std::string& message) { return {404, code::kNotFound, message}; }
inline HttpError TooMany(const std::string& message) { return {429, "TOO_MANY_REQUESTS", message}; }

Reply JsonReply(const Value& value, int status = 200);
Reply ErrorReply(const std::exception_ptr& exception);

// A frame of server-sent events.
std::string EventText(std::string_view name, const Value& data, const std::string& id = "");

// Throws an HttpError unless the text is UTF-8.
std::string RequireUtf8(std::string decoded);
inline std::string DecodePath(std::string_view path) {
  return RequireUtf8(internal::PercentDecoded(path));
}
// For a message: short, on one line and in quotes.
std::string Quoted(std::string_view text);

}  // namespace runsdk::server
