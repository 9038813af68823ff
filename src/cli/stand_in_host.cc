#include "cli/stand_in_host.h"

#include <utility>

#include "cli/inputs.h"
#include "server/server.h"

namespace runsdk::cli {
namespace {

RuntimeOptions OptionsOfStandIn(const Flags& flags, const Config& config) {
  RuntimeOptions options = server::ForServer(OptionsFor(flags));
  options.limits = ParseLimits(flags);
  // The policy may name their tools.
  for (const McpServer& server : config.servers) options.functions.Reserve(server.name);
  return options;
}

}  // namespace

StandInHost::StandInHost(const Flags& flags, const Config& config, FunctionSet withheld)
    : runtime_(OptionsOfStandIn(flags, config)),
      host_(runtime_, config.Functions(), std::move(withheld)) {}

StandInHost::~StandInHost() { runtime_.Close(); }

server::AppHost& StandInHost::Under(Policy policy) {
  runtime_.SetPolicy(std::move(policy));
  return host_;
}

}  // namespace runsdk::cli
