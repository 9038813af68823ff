#include "cli/invocation.h"

#include <filesystem>

#include "cli/inputs.h"
#include "cli/printer.h"

namespace runsdk::cli {

Invocation InvocationOf(const Flags& flags) {
  const auto absolute = [](const std::string& path) {
    return path.empty() ? "" : std::filesystem::absolute(path).string();
  };
  const auto resolve = [&](const std::string& folder) {
    return folder.empty() ? "" : std::filesystem::weakly_canonical(absolute(folder)).string();
  };
  return {.file = flags.file == "-" ? "stdin" : VisibleText(flags.file),
          .read = resolve(flags.read),
          .write = resolve(flags.write),
          .policy = absolute(flags.policy),
          .config = flags.config.empty() ? std::nullopt : std::optional(absolute(flags.config))};
}

Policy PolicyOf(const Invocation& invocation) {
  return invocation.policy.empty() ? Policy() : Policy::Load(invocation.policy);
}

Equipment::Equipment(const Invocation& invocation, const Flags* flags)
    : config_(invocation.config ? LoadMcpConfig(*invocation.config) : McpConfig()) {
  if (invocation.read.empty() && invocation.write.empty()) return;
  FilesOptions options{.read = invocation.read, .write = invocation.write, .hidden = config_.files};
  if (!invocation.policy.empty()) {
    options.approval = kNever;
    options.hidden.push_back(std::filesystem::weakly_canonical(invocation.policy));
  }
  // A script that could read the store and its key could read every run.
  if (flags != nullptr) {
    if (const std::string keys = KeysPath(*flags); !keys.empty())
      options.hidden.push_back(std::filesystem::weakly_canonical(std::filesystem::absolute(keys)));
    const std::string real = std::filesystem::weakly_canonical(StorePath(*flags));
    for (const char* ending : {"", ".key", "-wal", "-shm", "-journal"})
      options.hidden.push_back(real + ending);
  }
  functions_ = Files(options);
  for (McpServer& server : config_.servers) {
    if (server.name == "files")
      server.problem = "--read and --write have that name; give it another";
  }
}

void Equipment::Connect(Runtime& runtime, std::optional<int64_t> wait_ms,
                        const std::stop_token& stop) {
  servers_.emplace(
      runtime,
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

RunOptions RunOptionsOf(const Flags& flags, const Invocation& invocation,
                        const Equipment& equipment) {
  return {.input = ParseJson("--input", flags.input),
          .principal = flags.principal.value_or(UserName()),
          .roles = flags.roles,
          .scope = flags.scope.value_or(""),
          .metadata = invocation,
          .functions = equipment.functions(),
          .limits = ParseLimits(flags),
          .preview = flags.preview,
          .time_zone = flags.time_zone,
          .locale = flags.locale};
}

}  // namespace runsdk::cli
