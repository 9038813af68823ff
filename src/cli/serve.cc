#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "base/os/resources.h"
#include "base/os/system.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/invocation.h"
#include "cli/printer.h"
#include "cli/terminal.h"
#include "server/log.h"
#include "server/server.h"
#include "server/settings.h"

namespace runsdk::cli {
namespace {

// A script holds a dozen copies of an uploaded file on its way from the form to the store.
constexpr int64_t kUploadMemoryBytes = int64_t{256} << 20;

void AllowAllDescriptors() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &files);
}

std::string WebhookSecret(const Flags& flags) {
  const char* secret = internal::EnvironmentVariable("RUNSDK_WEBHOOK_SECRET");
  if (secret == nullptr && !flags.webhook.empty())
    throw Error(code::kInvalidOption,
                "--webhook needs RUNSDK_WEBHOOK_SECRET, such as whsec_$(openssl rand -base64 32)");
  return secret == nullptr ? "" : secret;
}

}  // namespace

ExitStatus Serve(const Flags& flags) {
  const sigset_t signals = HoldSignals();
  AllowAllDescriptors();
  const Invocation invocation = InvocationOf(flags);
  RuntimeOptions options = server::ForServer(OptionsFor(flags));
  options.policy = PolicyOf(invocation);
  options.limits = ParseLimits(flags);
  options.lease_ms = RuntimeOptions().lease_ms;
  const int64_t retention_ms = ParseDuration("--retention", flags.retention);
  options.retention_ms = retention_ms;
  options.pool.standby_tasks = PoolOptions().standby_tasks;
  // Large bodies pass through many threads, each of which would keep their memory.
  internal::ReturnFreedMemory();
  Runtime runtime(std::move(options));
  Equipment equipment(runtime, invocation, &flags);
  server::ServerOptions settings{
      .address = flags.listen,
      .port = flags.port,
      .access = {.url = flags.url,
                 .app_domain = flags.app_domain,
                 .proxies = flags.proxies,
                 .requests_per_second = flags.rate},
      .max_body_bytes = flags.max_body_bytes,
      .upload_limits = {.memory_bytes =
                            ParseLimits(flags).memory_bytes.value_or(kUploadMemoryBytes)},
      .retention_ms = retention_ms,
      .notify = {.webhook_url = flags.webhook, .webhook_secret = WebhookSecret(flags)},
      .functions = equipment.functions(),
      .unavailable = [&equipment] { return equipment.Unavailable(); },
      .tools = [&equipment] { return equipment.ToolNames(); },
      .has_packages = !flags.packages.empty()};
  if (invocation.config) server::ReadSettings(*invocation.config, settings);
  server::Server server(runtime, settings);
  equipment.SendLoginsTo(server.login_url());
  equipment.Connect(5000);
  const std::optional<std::string> link = server.FirstLink(UserName());
  server.Start();
  flags.json ? PrintJson(Value::Object({{"url", server.local_url()}, {"signIn", link}}))
             : Print("Listening on " + server.local_url() + "\n" +
                     (link ? "Sign in, once and within an hour: " + *link + "\n" : ""));
  std::cout.flush();
  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGHUP;) {
    try {
      runtime.ReloadPolicy();
      server::Log("the policy was read again");
    } catch (const Error& error) {
      server::Log(error.what());
    }
  }
  return kCompleted;
}

}  // namespace runsdk::cli
