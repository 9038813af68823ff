#include "agent/mcp/connection.h"

namespace runsdk::agent {
namespace {

constexpr size_t kMaxCalls = 64;
constexpr char kGuide[] =
    "Use `search` to find functions, and `execute` to run a script that calls them. If a run "
    "pauses for a person, do not send its script again: call `resume` once they have decided.";

Value Capabilities() { return Value::Object({{"tools", Value::Object()}}); }

Value Cacheable(const Value& result) {
  return mcp::Merged(result, Value::Object({{"ttlMs", 60'000}, {"cacheScope", "private"}}));
}

}  // namespace

void McpConnection::EndInput(std::chrono::seconds patience) {
  peer_.EndInput();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (const Job& job : jobs_) job.ended.wait_until(deadline);
}

void McpConnection::Receive(std::string_view text) {
  const Value message = peer_.Receive(text);
  if (message.is_undefined()) return;
  const Value id = message["id"];
  const std::string method = TextIn(message, "method");
  const Value params =
      message["params"].kind() == Value::Kind::kObject ? message["params"] : Value::Object();
  std::erase_if(jobs_, [](const Job& job) {
    return job.ended.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  for (Job& job : jobs_) {
    if (method == "notifications/cancelled" && job.id == params["requestId"])
      job.stop.request_stop();
  }
  if (id.is_undefined()) return;
  try {
    Dispatch(id, method, CallOf(method, params));
  } catch (const RpcError& error) {
    peer_.Send(mcp::ErrorMessage(id, error.code, error.what(), error.data));
  }
}

McpCall McpConnection::CallOf(const std::string& method, const Value& params) {
  const Value meta = params["_meta"];
  const Value revision = MemberOf(meta, mcp::kMetaRevision);
  const Value client =
      method == "initialize" ? params["clientInfo"] : MemberOf(meta, mcp::kMetaClient);
  // An editor's list of servers has this one in it too, and each would start the next.
  is_nested_ |= TextIn(client, "name") == "runsdk" && host_.has_servers();
  if (is_nested_)
    throw RpcError(mcp::kInvalidRequest,
                   "a runsdk with servers of its own does not serve another runsdk");
  if (method == "initialize") greeter_ = TextIn(client, "name");
  if (revision.is_undefined() &&
      (method == "initialize" || method == "ping" || (greeted_ && method != "server/discover")))
    return {.params = params, .capabilities = greeted_.value_or(Value()), .client = greeter_};
  if (revision.kind() != Value::Kind::kString ||
      MemberOf(meta, mcp::kMetaCapabilities).kind() != Value::Kind::kObject)
    throw RpcError(mcp::kInvalidParams,
                   "a request needs the revision and the capabilities in its _meta, or an "
                   "`initialize` before it");
  if (revision != mcp::kStateless) {
    throw RpcError(
        mcp::kUnsupportedRevision, "Unsupported protocol version",
        Value::Object({{"supported", Value::Array({mcp::kStateless})}, {"requested", revision}}));
  }
  return {.params = params,
          .stateless = true,
          .capabilities = meta[mcp::kMetaCapabilities],
          .client = TextIn(client, "name")};
}

void McpConnection::Dispatch(const Value& id, const std::string& method, McpCall call) {
  if (method == "ping" && !call.stateless) return Respond(id, call, Value::Object());
  if (method == "server/discover") {
    // A client may start a process only to ask this, so it starts no server.
    return Respond(id, call,
                   Cacheable(Value::Object({{"supportedVersions", Value::Array({mcp::kStateless})},
                                            {"capabilities", Capabilities()},
                                            {"instructions", kGuide}})));
  }
  tools_.Start();
  if (method == "initialize" && !call.stateless) {
    greeted_ = call.params["capabilities"];
    const std::string wanted = TextIn(call.params, "protocolVersion");
    return Respond(id, call,
                   Value::Object({{"protocolVersion",
                                   mcp::HasHandshake(wanted) ? wanted : mcp::kWithHandshake[0]},
                                  {"capabilities", Capabilities()},
                                  {"serverInfo", mcp::Implementation()},
                                  {"instructions", kGuide}}));
  }
  if (method != "tools/list" && method != "tools/call")
    throw RpcError(mcp::kNoSuchMethod, "Method not found");
  if (jobs_.size() >= kMaxCalls)
    throw RpcError(mcp::kInternalError, "64 calls are under way already");
  const std::stop_source stop;
  call.stop = stop.get_token();
  jobs_.emplace_back(id, stop,
                     std::async(std::launch::async, [=, this] { Work(id, method, call); }));
}

void McpConnection::Work(const Value& id, const std::string& method, const McpCall& call) try {
  if (method == "tools/call") return Respond(id, call, tools_.Call(call));
  const Value list = Value::Object({{"tools", tools_.List()}});
  Respond(id, call, call.stateless ? Cacheable(list) : list);
} catch (const std::exception& error) {
  const auto* known = dynamic_cast<const RpcError*>(&error);
  peer_.Send(mcp::ErrorMessage(id, known != nullptr ? known->code : mcp::kInternalError,
                               VisibleText(error.what())));
}

void McpConnection::Respond(const Value& id, const McpCall& call, Value result) {
  if (call.stop.stop_requested()) return;
  if (call.stateless && result["resultType"].is_undefined())
    result = mcp::Merged(result, Value::Object({{"resultType", "complete"}}));
  if (call.stateless)
    result = mcp::Merged(
        result,
        Value::Object({{"_meta", Value::Object({{mcp::kMetaServer, mcp::Implementation()}})}}));
  peer_.Send(mcp::ResultMessage(id, result));
}

}  // namespace runsdk::agent
