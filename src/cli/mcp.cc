// `runsdk mcp`: gives the MCP server of src/agent what the flags describe.

#include <thread>

#include "agent/mcp/stdio.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/invocation.h"
#include "cli/login_listener.h"
#include "cli/printer.h"
#include "cli/terminal.h"
#include "server/auth/privacy.h"

namespace runsdk::cli {
namespace {

// One server that is slow to start must not use up the time that a client gives a call.
constexpr int64_t kStartPatienceMs = 10'000;

// From now on SIGTERM, SIGINT and SIGHUP only request this stop. Call it before any thread starts,
// so that every thread inherits the blocked signals.
std::stop_token StopOnSignal() {
  std::stop_source source;
  std::thread([signals = HoldSignals(), source]() mutable {
    int signal = 0;
    sigwait(&signals, &signal);
    source.request_stop();
  }).detach();
  return source.get_token();
}

class McpCommand : public agent::McpHost {
 public:
  explicit McpCommand(const Flags& flags)
      : flags_(flags),
        invocation_(InvocationOf(flags)),
        runtime_(OpenForMcp(flags)),
        equipment_(runtime_, invocation_, &flags, /*in_session=*/true) {
    runtime_.SetPolicy(PolicyOf(invocation_));
  }

  Runtime& runtime() override { return runtime_; }
  RunOptions run_options() const override { return RunOptionsOf(flags_, invocation_, equipment_); }
  std::vector<std::string> LabelsOf(const std::string& source) const override {
    return server::SessionLabelsOf(source);
  }
  bool has_dialogs() const override { return !flags_.no_dialogs; }
  std::string user() const override { return UserName(); }

  bool has_servers() const override { return equipment_.has_servers(); }
  void Connect(const std::stop_token& stop) override { equipment_.Connect(kStartPatienceMs, stop); }
  std::string Unavailable() const override { return equipment_.Unavailable(); }

  void BeforeRun() override {
    if (!invocation_.policy.empty()) runtime_.ReloadPolicy();
  }
  void AfterRun() override { equipment_.Warn(); }

  std::string DialogText(const Request& request, const std::string& source) const override {
    return RequestText(request, {.name = "script", .source = source});
  }

  std::string HowToDecide(const Request& request) const override {
    // The address of a database may hold its password.
    const std::string store = StorePath(flags_);
    const std::string where =
        store.find("://") == std::string::npos ? " --store " + ShellWord(store) : "";
    return "\n  " + cli::HowToDecide(request) + where + "\n  or: runsdk deny " + request.id + where;
  }

  LoginWait ListenForLogin(const Request& request) override {
    const auto listener = std::make_shared<LoginListener>(request);
    if (!listener->listens()) return nullptr;
    return [this, listener](const std::stop_token& stop) {
      return listener->Await(runtime_, false, std::chrono::minutes(10), stop);
    };
  }

  std::vector<Decision> ForSameLogin(const Request& request, const Decision& decision) override {
    return cli::ForSameLogin(runtime_, request, decision);
  }

 private:
  const Flags& flags_;
  const Invocation invocation_;
  Runtime runtime_;
  Equipment equipment_;
};

}  // namespace

ExitStatus Mcp(const Flags& flags) {
  // Standard output is the client's, so a mistake in the flags must not be printed there as JSON.
  try {
    const std::stop_token stop = StopOnSignal();
    McpCommand command(flags);
    agent::ServeMcpOnStdio(command, stop);
    return kCompleted;
  } catch (const Error& error) {
    PrintMisuse({}, error);
    return kMisuse;
  }
}

}  // namespace runsdk::cli
