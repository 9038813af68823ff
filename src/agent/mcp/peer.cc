#include "agent/mcp/peer.h"

namespace runsdk::agent {

void McpPeer::EndInput() {
  const std::scoped_lock lock(mutex_);
  gone_ = true;
  changed_.notify_all();
}

Value McpPeer::Refuse(const Value& id, int code, std::string_view problem) {
  Send(mcp::ErrorMessage(id, code, problem));
  return {};
}

Value McpPeer::Receive(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.find_first_not_of(" \t\r") == std::string::npos) return {};
  if (text.size() > mcp::kMaxMessageBytes)
    return Refuse(nullptr, mcp::kInvalidRequest, "a message may have 64 MiB");
  Value message;
  try {
    message = ParsePlainJson(text);
  } catch (const Error& error) {
    return Refuse(nullptr, mcp::kParseError, error.what());
  }
  const Value id = MemberOf(message, "id");
  const bool has_id = id.kind() >= Value::Kind::kNumber && id.kind() <= Value::Kind::kString;
  const bool is_rpc = TextIn(message, "jsonrpc") == "2.0";
  if (is_rpc && !TextIn(message, "method").empty() && (has_id || id.is_undefined())) return message;
  if (!is_rpc || (message["result"].is_undefined() && message["error"].is_undefined()))
    return Refuse(has_id ? id : Value(nullptr), mcp::kInvalidRequest,
                  "this is not one message of JSON-RPC 2.0");
  const std::scoped_lock lock(mutex_);
  if (const auto found = awaited_.find(id.text()); found != awaited_.end())
    found->second = message["result"];
  changed_.notify_all();
  return {};
}

void McpPeer::Send(const Value& message) {
  const std::string json = PlainJson(message);
  const std::scoped_lock lock(output_mutex_);
  send_(json);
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

}  // namespace runsdk::agent
