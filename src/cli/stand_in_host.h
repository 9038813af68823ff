#pragma once

#include "cli/flags.h"
#include "runsdk/runsdk.h"
#include "server/apps/host.h"

namespace runsdk::cli {

// Runs the server modules of apps inside a command, for test requests while no server is running.
// The runs belong to the server's application, so a server finishes those that pause.
class StandInHost {
 public:
  // An app gets those functions of `config` that it has been granted, except the tools of MCP
  // servers. `withheld` is as for AppHost.
  StandInHost(const Flags& flags, const Config& config, FunctionSet withheld);
  ~StandInHost();
  StandInHost(const StandInHost&) = delete;
  StandInHost& operator=(const StandInHost&) = delete;

  server::AppHost& Under(Policy policy);

 private:
  Runtime runtime_;
  server::AppHost host_;
};

}  // namespace runsdk::cli
