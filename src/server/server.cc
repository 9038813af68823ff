#include "server/server.h"

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "base/net/listener.h"
#include "server/addresses.h"
#include "server/apps/app_functions.h"
#include "server/apps/scheduler.h"
#include "server/apps/storage.h"
#include "server/apps/test_relay.h"
#include "server/auth/oidc.h"
#include "server/log.h"
#include "server/mcp/endpoint.h"
#include "server/notify/notifier.h"
#include "server/record_owners.h"
#include "server/routes/routes.h"
#include "server/server_offer.h"

namespace runsdk::server {
namespace {

FunctionSet FunctionsOfApi(const ServerOptions& options, AppFunctions& app_functions,
                           bool in_session) {
  FunctionSet functions = FunctionSet(options.functions).Add(app_functions.Functions(in_session));
  // Every app has these, so the policy may name them.
  for (const char* storage : {"kv", "db"}) {
    if (!functions.Occupies(storage)) functions.Reserve(storage);
  }
  return functions;
}

ServerOffer OfferOf(const ServerOptions& options) {
  ServerOffer offer{.has_packages = options.has_packages};
  if (options.tools) offer.functions = options.tools();
  for (const auto& [name, function] : options.functions.all()) {
    // An app has its own `kv` in place of the server's.
    if (!IsHiddenByStorage(name)) offer.functions.push_back(name);
  }
  return offer;
}

std::string UrlOfListener(const std::string& address, int port) {
  const std::string host = address == "0.0.0.0" || address == "::" ? "127.0.0.1" : address;
  return "http://" + (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" +
         std::to_string(port);
}

// Calls `poll` four times a second until the thread is stopped. An exception is logged, unless the
// call before threw the same message.
std::jthread StartPolling(std::function<void()> poll) {
  static constexpr std::chrono::milliseconds kInterval(250);
  return std::jthread([poll = std::move(poll)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    std::string last_error;
    while (!stop.stop_requested()) {
      try {
        poll();
        last_error.clear();
      } catch (const std::exception& error) {
        if (last_error != error.what() && !stop.stop_requested()) Log(error.what());
        last_error = error.what();
      }
      never.wait_for(lock, stop, kInterval, [] { return false; });
    }
  });
}

}  // namespace

struct Server::Parts {
  Parts(Runtime& with, const ServerOptions& given) : runtime(with), options(given) {}

  Runtime& runtime;
  const ServerOptions options;
  // The memory for bodies that are arriving or leaving, and as much again for those being handled.
  const int64_t body_bytes =
      std::max(std::min<int64_t>(runtime.Stats().get().memory_budget_bytes / 16, 64 << 20),
               2 * options.max_body_bytes);
  internal::Listener listener{options.address, options.port, options.max_body_bytes, body_bytes};
  const std::string local_url = UrlOfListener(options.address, listener.port());
  AccessControl access{runtime, options.access, local_url};
  AddressRecord address{runtime, access.url().empty() ? local_url : access.url(),
                        !access.url().empty(), access.app_origins().enabled()};
  OfferRecord offer{runtime, [this] { return OfferOf(options); }};
  Router router{access, body_bytes};
  Privacy privacy{runtime};
  Inbox inbox{runtime, privacy};
  RunList runs{runtime, privacy};
  Streams streams{runtime, access, privacy, inbox};
  Deadlines deadlines;
  AppFunctions app_functions{runtime};
  AppHost host{runtime, options.functions, app_functions.Functions(), options.upload_limits};
  Deliveries deliveries{runtime, options.retention_ms};
  Scheduler scheduler{runtime, host, app_functions.analyzer()};
  TestRelay test_relay{runtime, host};
  Services services{runtime,
                    access,
                    router,
                    streams,
                    privacy,
                    inbox,
                    runs,
                    deadlines,
                    host,
                    deliveries,
                    FunctionsOfApi(options, app_functions, /*in_session=*/false),
                    FunctionsOfApi(options, app_functions, /*in_session=*/true)};
  McpEndpoint mcp{services, options.unavailable};
  std::optional<Notifier> notifier;
  std::vector<std::jthread> pollers;
};

RuntimeOptions ForServer(RuntimeOptions options) {
  options.application = kApplication;
  options.load_module = LoadAppModule;
  return options;
}

Server::Server(Runtime& runtime, const ServerOptions& options)
    : parts_(std::make_unique<Parts>(runtime, options)) {
  RecordOwners(runtime);
  parts_->app_functions.diagnosis().UseHost(parts_->host);
  for (const auto add :
       {AddRunRoutes, AddListRoutes, AddSessionRoutes, AddGrantRoutes, AddRevocationRoutes,
        AddOversightRoutes, AddDecisionRoutes, AddMetricRoutes, AddPageRoutes, AddSignInRoutes,
        AddAppRoutes, AddAppOriginRoutes, AddAppPageRoutes, AddAppFrameRoutes, AddAppRequestRoutes,
        AddAppActivityRoutes, AddAppWebhookRoutes, AddAppLogRoutes})
    add(parts_->services);
  parts_->notifier.emplace(parts_->services, options.notify, url());
}

Server::~Server() {
  static constexpr int64_t kDrainMs = 5000;
  parts_->listener.StopAccepting();
  for (std::jthread& thread : parts_->pollers) thread.request_stop();
  if (Oidc* oidc = parts_->access.oidc()) oidc->provider().Close();
  parts_->pollers.clear();
  parts_->notifier->Close();
  parts_->address.Remove();
  parts_->offer.Remove();
  try {
    parts_->runtime.Drain(kDrainMs).get();
    parts_->host.log().Flush();
  } catch (const std::exception& error) {
    Log(error.what());
  }
  parts_->runtime.Close();
  parts_->router.Stop();
  parts_->listener.Stop();
}

std::string Server::local_url() const { return parts_->local_url; }

std::string Server::url() const {
  return parts_->access.url().empty() ? local_url() : parts_->access.url();
}

std::string Server::login_url() const { return url() + kLoginPath; }

std::optional<std::string> Server::FirstLink(const std::string& name) {
  const Tokens& tokens = parts_->access.tokens();
  const Space<Time> starts(parts_->runtime, "serve starts");
  const bool is_first = starts.Apply({starts.Put("first", WallTime(), "")});
  const auto is_admin = [](const AccessToken& token) {
    return token.kind != AccessToken::Kind::kLink && token.who.Has(Permission::kAdminister);
  };
  const std::optional<OidcOptions>& oidc = parts_->options.access.oidc;
  const bool provider_has_admins = oidc && oidc->roles.contains("admin");
  if (!is_first && (provider_has_admins || std::ranges::any_of(tokens.List(), is_admin)))
    return std::nullopt;
  return url() + "/signin?code=" +
         tokens.Create({.name = name, .roles = {"admin"}}, 3'600'000, AccessToken::Kind::kLink)
             .secret;
}

void Server::Start() {
  // An attempt may wait an hour for its functions, and a few of those must not hold up the rest.
  static constexpr int kResumesAtOnce = 128;
  Parts& parts = *parts_;
  parts.runtime.Work({.resume = Handler<RunInfo, Outcome>::Async(
                          [&parts](const RunInfo& run, const Callback<Outcome>& done) {
                            Resume(parts.services, run, done);
                          }),
                      .on_outcome =
                          [&parts](const Outcome& outcome) {
                            parts.deliveries.Note(outcome);
                            parts.host.log().NoteEnd(outcome);
                          },
                      .on_error =
                          [](const std::string& run_id, const Failure& failure) {
                            Log((run_id.empty() ? "" : run_id + ": ") + failure.message);
                          },
                      .concurrency = kResumesAtOnce},
                     [](const Result<WorkReport>&) {});
  // A command may ask for the address as soon as Start has returned.
  parts.address.Poll();
  parts.pollers.push_back(StartPolling([&parts] { parts.address.Poll(); }));
  parts.offer.Poll();
  parts.pollers.push_back(StartPolling([&parts] { parts.offer.Poll(); }));
  if (Oidc* oidc = parts.access.oidc())
    parts.pollers.push_back(StartPolling([oidc] { oidc->provider().Poll(); }));
  parts.pollers.push_back(StartPolling([&parts] { parts.streams.Poll(); }));
  parts.pollers.push_back(StartPolling([&parts] { parts.inbox.Poll(); }));
  parts.pollers.push_back(StartPolling([&parts] { parts.deadlines.Poll(); }));
  parts.pollers.push_back(StartPolling([&parts] { parts.mcp.Poll(); }));
  parts.pollers.push_back(StartPolling([&parts] { parts.scheduler.Poll(); }));
  parts.pollers.push_back(StartPolling([&parts] { parts.host.Poll(); }));
  parts.pollers.push_back(StartPolling([&parts] { parts.test_relay.Poll(); }));
  parts.pollers.push_back(StartPolling([&parts] { parts.app_functions.removals().Poll(); }));
  for (const auto& poll : parts.notifier->Polls()) parts.pollers.push_back(StartPolling(poll));
  parts.listener.Start(
      [&parts](Incoming incoming, std::shared_ptr<Exchange> exchange) {
        parts.router.Take(std::move(incoming), std::move(exchange));
      },
      [](const HttpError& error) { return ErrorReply(std::make_exception_ptr(error)); });
}

}  // namespace runsdk::server
