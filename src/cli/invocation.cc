#include "cli/invocation.h"

#include <filesystem>

#include "cli/inputs.h"
#include "cli/printer.h"

namespace runsdk::cli {
namespace {

// What a flag gives asks, unless a policy is there to say what does.
Config ConfigOf(const Invocation& invocation) {
  Config config = invocation.config ? LoadConfig(*invocation.config) : Config();
  const bool asks = invocation.policy.empty();
  if (invocation.kv && !config.kv) config.kv.emplace();
  for (const std::string& url : invocation.http.value_or(std::vector<std::string>())) {
    (config.http ? *config.http : config.http.emplace())
        .endpoints.push_back(
            {.url = url, .writes = asks ? Verdict::Kind::kAsk : Verdict::Kind::kAllow});
  }
  if (invocation.read.empty() && invocation.write.empty()) return config;
  if (!config.files) config.files = {.approval = asks, .apply_approval = asks};
  FilesOptions& files = *config.files;
  if (!files.read.empty() || !files.write.empty())
    throw Error(code::kInvalidOption,
                "the configuration has `read` or `write`, so --read and --write cannot be given");
  files.read = invocation.read;
  files.write = invocation.write;
  files.staged |= invocation.stage.has_value();
  return config;
}

}  // namespace

Invocation InvocationOf(const Flags& flags) {
  const auto absolute = [](const std::string& path) {
    return path.empty() ? "" : std::filesystem::absolute(path).string();
  };
  const auto resolve = [&](const std::string& folder) {
    return folder.empty() ? "" : std::filesystem::weakly_canonical(absolute(folder)).string();
  };
  const bool has_packages = !flags.packages.empty();
  const std::string project = flags.packages_from.empty() ? "." : flags.packages_from;
  return {.file = flags.file == "-" ? "stdin" : VisibleText(flags.file),
          .read = resolve(flags.read),
          .write = resolve(flags.write),
          .policy = absolute(flags.policy),
          .config = flags.config.empty() ? std::nullopt : std::optional(absolute(flags.config)),
          .stage = flags.stage ? std::optional(true) : std::nullopt,
          .http = flags.http.empty() ? std::nullopt : std::optional(flags.http),
          .kv = flags.kv ? std::optional(true) : std::nullopt,
          .apps = flags.apps ? std::optional(true) : std::nullopt,
          .packages = has_packages ? std::optional(flags.packages) : std::nullopt,
          .packages_from = has_packages ? std::optional(resolve(project)) : std::nullopt};
}

Policy PolicyOf(const Invocation& invocation) {
  return invocation.policy.empty() ? Policy() : Policy::Load(invocation.policy);
}

Equipment::Equipment(Runtime& runtime, const Invocation& invocation, const Flags* flags,
                     bool in_session)
    : runtime_(runtime), config_(ConfigOf(invocation)) {
  for (const std::string& path : {invocation.policy, flags == nullptr ? "" : KeysPath(*flags)}) {
    if (!path.empty()) config_.sources.push_back(path);
  }
  std::vector<std::string> problems;
  functions_ = config_.Functions(&problems);
  for (const std::string& problem : problems) PrintToStderr("Warning: " + OneLine(problem) + "\n");
  if (invocation.apps) functions_.Add(app_functions_.emplace(runtime).Functions(in_session));
  if (invocation.apps && flags != nullptr) {
    app_functions_->diagnosis().UseServerOr([this, flags]() -> server::AppHost& {
      const std::scoped_lock lock(mutex_);
      if (!stand_in_) stand_in_.emplace(*flags, config_, app_functions_->Functions());
      return stand_in_->Under(runtime_.policy());
    });
  }
  for (McpServer& server : config_.servers) {
    if (functions_.Occupies(server.name))
      server.problem = "a capability of runsdk's has that name; give it another";
  }
}

void Equipment::SendLoginsTo(const std::string& url) {
  for (McpServer& server : config_.servers) {
    if (server.oauth.redirect_url == McpOauth().redirect_url) server.oauth.redirect_url = url;
  }
}

void Equipment::Connect(std::optional<int64_t> wait_ms, const std::stop_token& stop) {
  servers_.emplace(
      runtime_,
      McpOptions{.servers = config_.servers, .required = false, .wait_ms = wait_ms, .stop = stop});
  Warn();
}

void Equipment::Warn() {
  const std::scoped_lock lock(mutex_);
  const std::string before = std::exchange(warned_, "");
  for (const McpStatus& status : servers_->status()) {
    for (const std::string& problem : status.problems) {
      const std::string line = "The MCP server " + status.name + ": " + OneLine(problem) + "\n";
      if (before.find(line) == std::string::npos) PrintToStderr(line);
      warned_ += line;
    }
  }
}

std::string Equipment::Unavailable() const {
  std::string lines;
  for (const McpStatus& status : servers_->status()) {
    if (status.state == McpStatus::State::kUnavailable)
      lines += "// The server " + status.name + " is unavailable for now.\n";
    if (status.state == McpStatus::State::kNeedsLogin)
      lines += "// The tools of " + status.name + " are not known until its $login() has run.\n";
  }
  return lines;
}

std::vector<std::string> Equipment::ToolNames() const {
  std::vector<std::string> names = servers_->function_names();
  for (const McpStatus& status : servers_->status()) {
    if (status.state != McpStatus::State::kReady) names.push_back(status.name + ".*");
  }
  return names;
}

RunOptions RunOptionsOf(const Flags& flags, const Invocation& invocation,
                        const Equipment& equipment) {
  return {.input = ParseJson("--input", flags.input),
          .principal = flags.principal.value_or(UserName()),
          .roles = flags.roles,
          .labels = flags.labels,
          .scope = flags.scope.value_or(""),
          .metadata = invocation,
          .functions = equipment.functions(),
          .limits = ParseLimits(flags),
          .preview = flags.preview,
          .session = flags.session,
          .on_repeat = Value(flags.on_repeat).As<OnRepeat>(),
          .check = flags.check,
          .time_zone = flags.time_zone,
          .locale = flags.locale};
}

}  // namespace runsdk::cli
