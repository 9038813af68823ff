#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/apps/stored_apps.h"
#include "server/auth/throttle.h"
#include "server/auth/tokens.h"
#include "server/run_metadata.h"

namespace runsdk::server {

// What the server module of an app is asked.
struct AppRequest {
  std::string method{};
  // A path, with its query.
  std::string target{};
  Headers headers{};
  std::string body{};
  // With one, it is run once however often it comes.
  std::string key{};
  std::function<void(const Event&)> on_event{};
};

// Runs the server modules of apps, each with no more than its owner has granted. Its methods block.
class AppHost {
 public:
  // `functions` and those of the runtime are all that can be granted. `withheld` are the others
  // that the server's policy may name.
  AppHost(Runtime& runtime, FunctionSet functions, FunctionSet withheld)
      : runtime_(runtime),
        apps_(runtime),
        tokens_(runtime),
        functions_(std::move(functions)),
        withheld_(std::move(withheld)) {}

  // Whether its owner's access is revoked, or the kill switch denies all of their calls. Nothing
  // may then start a run of it in their absence.
  bool IsStopped(const App& app) const;

  // It does not wait for the run. Throws an HttpError if the app has too many.
  void Serve(const App& app, const AppRequest& request, Callback<Outcome> done);
  // It is cancelled if the app is gone or has lost some of the authority that the run had, or if
  // the owner's access is revoked. It does not wait for the run.
  void Resume(const RunInfo& run, Callback<Outcome> done);

  std::shared_ptr<const AppFiles> FilesOf(const App& app) { return Load(app, app.version)->files; }
  const StoredApps& apps() const { return apps_; }

 private:
  struct Loaded {
    std::string key;
    std::shared_ptr<const AppFiles> files;
    size_t bytes = 0;
    Manifest manifest;
    FunctionSet functions;
    std::vector<std::string> allow;
    // Under the mutex.
    std::optional<Script> script{};
  };

  std::shared_ptr<Loaded> Load(const App& app, int64_t version);
  void GrantFunctions(const App& app, Loaded& loaded) const;

  Runtime& runtime_;
  const StoredApps apps_;
  const Tokens tokens_;
  const FunctionSet functions_;
  const FunctionSet withheld_;
  ConcurrencyLimit concurrency_{64, "requests to apps"};
  std::mutex mutex_;
  // The one that was used last comes first.
  std::list<std::shared_ptr<Loaded>> cache_;
};

}  // namespace runsdk::server
