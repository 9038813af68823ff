#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "capabilities/mcp/parked_calls.h"
#include "capabilities/mcp/sessions.h"
#include "capabilities/mcp/tool.h"
#include "capabilities/mcp/tool_names.h"

namespace runsdk::internal::mcp {

// The last list of tools that took a login, and whose that was. It is stored: see docs/formats.md.
struct Listed {
  Identity by{};
  std::vector<Value> tools{};
};
RUNSDK_STRUCT(Listed, by, tools)

// One server: it keeps its tools in the runtime, up to date. Its functions share it, since an
// attempt can hold them for longer than it is open. Any thread may use it.
class Server : public std::enable_shared_from_this<Server> {
 public:
  Server(Runtime& runtime, std::shared_ptr<HttpClient> http, McpServer config, Namespace space);

  // Lists its tools on a thread of its own: now, and whenever they may have changed.
  void Start();
  // Waits for the first of those.
  void AwaitStart(Clock::time_point deadline, const std::stop_token& stop);
  void Close();

  std::vector<std::string> function_names();
  McpStatus status();
  // For that.
  void NoteFailure(const std::string& why);
  const McpServer& config() const { return config_; }
  Sessions& sessions() { return sessions_; }
  ParkedCalls& parked() { return parked_; }

  // Lists the tools again if they may have changed, or were last listed before `since`. If the
  // login that they are listed with is no good, it takes that of `who`. Throws Trouble.
  void Freshen(const std::optional<Identity>& who, Clock::time_point since,
               const std::stop_token& stop);
  // Whether it still has the tool as it was. A paused run may know the tool by a former name.
  bool Offers(const Tool& tool);

 private:
  void Keep(const std::stop_token& stop);
  void Recall();
  void OnChange();
  Value List(Session& session, const std::stop_token& stop);
  HostFunction LoginFunction();
  void Publish(const std::vector<Value>& definitions);

  Runtime& runtime_;
  const std::shared_ptr<HttpClient> http_;
  const McpServer config_;
  const Namespace space_;
  Sessions sessions_;
  ParkedCalls parked_{runtime_};

  // Held to list, and for the next three.
  CancellableLock listing_;
  // Set for a server that wants a login.
  std::optional<Listed> listed_;
  std::optional<std::vector<Value>> published_;
  std::string instructions_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool stale_ = true;
  Clock::time_point listed_at_;
  // Of the functions that the runtime has, by their names.
  std::map<std::string, std::string> versions_;
  // The instructions that those functions carry.
  std::string published_instructions_;
  McpStatus status_;
  std::string trouble_;
  std::string last_failure_;
  bool started_ = false;
  bool closed_ = false;
  std::jthread keeper_;
};

}  // namespace runsdk::internal::mcp
