#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/net/http_client.h"
#include "base/net/mcp_protocol.h"
#include "capabilities/mcp/message_router.h"
#include "runsdk/mcp.h"

namespace runsdk::internal::mcp {

struct Outgoing {
  std::string method{};
  Value params = Value::Object();
  // As in MessageRouter::Open.
  std::optional<std::string> asker{};
  // For HTTP.
  Headers headers{};
  bool at_most_once = false;
};

// A way to reach a server: its process, or its address. Any thread may use it.
class Link {
 public:
  explicit Link(std::function<void()> on_change) : router_(std::move(on_change)) {}
  virtual ~Link() = default;

  MessageRouter& router() { return router_; }

  // What comes of it goes to the router.
  virtual void Start(int64_t id, const Outgoing& request) = 0;
  // Nothing more is wanted of that request.
  virtual void End(int64_t /*id*/, bool /*responded*/) {}
  // For a notification or a response. Tell waits a little, so that what follows comes after it.
  virtual void Post(const Value& message) = 0;
  virtual void Tell(const Value& message) { Post(message); }

  virtual void SetRevision(const std::string& /*revision*/) {}
  virtual void SetToken(const std::string& /*token*/) {}
  // Makes sure that what the server says unasked can come, in the revisions with a handshake.
  virtual void Listen() {}

  virtual bool is_http() const = 0;
  virtual bool alive() = 0;
  // Blocks for a few seconds at most.
  virtual void Close() = 0;

 protected:
  virtual Value Scrubbed(const Value& message) { return message; }
  // For what the server has asked for by itself, and so may be dropped in a flood.
  virtual void Reply(const Value& message) { Post(message); }

  // Gives false if it is no message.
  bool Receive(std::string_view text, int64_t related) {
    auto parsed = Result<Value>::Of([&] { return Scrubbed(ParsePlainJson(text)); });
    if (!parsed.ok() || TextIn(parsed.value(), "jsonrpc") != "2.0") return false;
    for (const Value& reply : router_.Deliver(parsed.value(), related)) Reply(reply);
    return true;
  }

 private:
  MessageRouter router_;
};

// Throws Trouble.
std::shared_ptr<Link> StartProcess(const McpServer& server, std::function<void()> on_change);
// `http` must outlive it.
std::shared_ptr<Link> ReachByHttp(const McpServer& server, HttpClient& http,
                                  std::function<void()> on_change);

}  // namespace runsdk::internal::mcp
