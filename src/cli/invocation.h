#pragma once

// What the flags of `run` and `mcp` give a script.

#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "cli/flags.h"
#include "cli/stand_in_host.h"
#include "runsdk/runsdk.h"
#include "server/apps/app_functions.h"

namespace runsdk::cli {

// The metadata of a run that the CLI started: all that it takes to resume it from any directory.
// It leaves out what the run itself stores, such as its session, because `runsdk mcp` resumes only
// a run whose invocation equals its own.
struct Invocation {
  std::string file;
  std::string read;
  std::string write;
  std::string policy;
  std::optional<std::string> config;
  std::optional<bool> stage;
  std::optional<std::vector<std::string>> http;
  std::optional<bool> kv;
  std::optional<bool> apps;
  std::optional<std::vector<std::string>> packages;
  std::optional<std::string> packages_from;
};
RUNSDK_STRUCT(Invocation, file, read, write, policy, config, stage, http, kv, apps, packages,
              packages_from)

Invocation InvocationOf(const Flags& flags);
Policy PolicyOf(const Invocation& invocation);

// The functions of an invocation. The runtime must outlive it.
class Equipment {
 public:
  // Without `flags`, the functions are only to be described. `in_session` says whether their runs
  // belong to a session.
  Equipment(Runtime& runtime, const Invocation& invocation, const Flags* flags,
            bool in_session = false);

  // Before Connect. It is for the servers that name no place of their own.
  void SendLoginsTo(const std::string& url);

  // Gives the runtime the tools of the servers, and warns of those that it cannot have.
  void Connect(std::optional<int64_t> wait_ms = {}, const std::stop_token& stop = {});
  // Warns of what has gone wrong since. Any thread may call it.
  void Warn();
  // For a model: a line for each server whose tools are missing. Why is for the person alone.
  std::string Unavailable() const;
  // The functions of the servers, with "NAME.*" for a server whose tools are missing.
  std::vector<std::string> ToolNames() const;

  const FunctionSet& functions() const { return functions_; }
  bool has_servers() const { return !config_.servers.empty(); }

 private:
  Runtime& runtime_;
  Config config_;
  std::optional<server::AppFunctions> app_functions_;
  FunctionSet functions_;
  std::optional<McpServers> servers_;
  std::mutex mutex_;
  std::string warned_;
  // Made for the first test request that no server takes.
  std::optional<StandInHost> stand_in_;
};

RunOptions RunOptionsOf(const Flags& flags, const Invocation& invocation,
                        const Equipment& equipment);

}  // namespace runsdk::cli
