#pragma once

#include <future>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "agent/mcp/peer.h"
#include "cli/invocation.h"
#include "cli/printer.h"

namespace runsdk::cli {

// The three tools of `runsdk mcp`. Any thread may use it, once it has started.
class McpTools {
 public:
  McpTools(const Flags& flags, McpPeer& peer);

  // Begins to connect to its own servers.
  void Start();
  bool has_servers() const { return equipment_.has_servers(); }
  // Ends the attempts that are under way, resumably.
  void Close();

  Value List();
  // Blocks, for as long as a person takes. Throws RpcError.
  Value Call(const McpCall& call);

 private:
  class Progress;

  Value Drive(const McpCall& call, const std::string& tool, const Value& arguments);
  std::string TakeUnheard(const std::string& source);
  // Puts the requests of a pause to the person, and resumes. Gives whether to go on asking.
  bool AskInPlace(const McpCall& call, Outcome& outcome, Progress& progress);
  Outcome Execute(const McpCall& call, const std::string& source, Progress& progress);
  // Gives the outcome, once the scripts that start from now on have its labels.
  Outcome KeepLabelsOf(Outcome outcome);
  RunInfo OwnRun(const std::string& run_id);
  Outcome Resume(const McpCall& call, const std::string& run_id, Progress& progress);
  // The requests that this client can put to its person, each with its dialog.
  std::vector<std::pair<Request, Value>> DialogsFor(const McpCall& call, const Outcome& outcome);
  bool ListenForLogin(const Request& request);
  // Gives false if the request is left as it was.
  bool Decide(const McpCall& call, const Request& request, const Value& result);
  std::string TextOf(Outcome outcome);

  const Flags& flags_;
  McpPeer& peer_;
  const Invocation invocation_;
  Runtime runtime_;
  Equipment equipment_;
  const RunOptions options_;

  std::mutex mutex_;
  // Those of every run that the client has heard from. Its model can write what it has read into
  // any later script.
  std::set<std::string> labels_;
  // The paused runs whose ids the model was never told, by their sources.
  std::map<std::string, std::string> unheard_;
  // The login that a browser is awaited for: its address, and whether it came to a good end.
  std::string login_url_;
  std::shared_future<bool> logged_in_;
  std::jthread login_;
  std::shared_future<void> connected_;
  std::jthread connector_;
};

}  // namespace runsdk::cli
