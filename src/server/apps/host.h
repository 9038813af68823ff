#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/apps/conflict_queue.h"
#include "server/apps/log/app_log.h"
#include "server/apps/stored_apps.h"
#include "server/auth/throttle.h"
#include "server/auth/tokens.h"
#include "server/run_metadata.h"

namespace runsdk::server {

// An HTTP request for the server module of an app.
struct AppRequest {
  std::string method{};
  // The path and the query.
  std::string target{};
  Headers headers{};
  std::string body{};
  // If set, all AppRequests with this key share one run.
  std::string key{};
  // See RunOptions::retry_of.
  std::string retry_of{};
  std::function<void(const Event&)> on_event{};
  // For a test request: the labels of the run that sends it.
  std::vector<std::string> labels{};
  bool is_test = false;
  // See RunMetadata::outdated_runs.
  std::optional<int64_t> outdated_runs{};
};

bool IsOutdated(const Outcome& outcome);

// An HTTP request whose run is outdated gets another run, up to a limit. If the outdated run is
// stored, the next has this AppRequest::key, so that every process finds the same next run.
bool HasNextRun(const Outcome& outcome);
inline std::string KeyAfter(const Outcome& outdated) { return "after " + outdated.run_id; }

// Returns the id of the run that has this AppRequest::key, if the store has one.
std::optional<std::string> RunWithKey(Runtime& runtime, const App& app, const std::string& key);

// Runs the server modules of apps. Each app gets only the permissions that its owner has granted.
// Its methods block.
class AppHost {
 public:
  // An owner can grant only `functions` and the runtime's own host functions. `withheld` has the
  // other host functions that the server's policy may name; an app's calls to them are denied.
  // `upload_limits` are for the requests that have a large body.
  AppHost(Runtime& runtime, FunctionSet functions, FunctionSet withheld, Limits upload_limits = {})
      : runtime_(runtime),
        apps_(runtime),
        tokens_(runtime),
        functions_(std::move(functions)),
        withheld_(std::move(withheld)),
        upload_limits_(upload_limits) {}

  // Whether the owner's access is revoked, or the kill switch denies all of the owner's calls.
  // Schedules and webhooks must not start runs of a stopped app.
  bool IsStopped(const App& app) const;

  // Starts a run, and returns without waiting for the outcome. Throws an HttpError if the app has
  // no server module, or if its owner's apps already have too many runs in progress.
  void Serve(const App& app, const AppRequest& request, Callback<Outcome> done);
  // Resumes a run, and returns without waiting for the outcome. The run is cancelled instead if the
  // app was removed, if the app has lost a permission that the run had, or if the owner's access is
  // revoked.
  void Resume(const RunInfo& run, Callback<Outcome> done);

  // Drops the cached code and tasks of the apps that any process has removed or erased. Such an app
  // is never served, since each request finds its app in the store. It also keeps a slow request
  // from holding up others. Call this regularly, from one thread.
  void Poll();

  std::shared_ptr<const AppFiles> FilesOf(const App& app) { return Load(app, app.version)->files; }
  const StoredApps& apps() const { return apps_; }
  AppLog& log() { return log_; }

 private:
  struct Loaded {
    std::string key;
    std::string app_id;
    std::shared_ptr<const AppFiles> files;
    size_t bytes = 0;
    Manifest manifest;
    FunctionSet functions;
    std::vector<std::string> allow;
    // Guarded by `mutex_`.
    std::optional<Script> script{};
  };

  struct Serving;

  void Run(const std::shared_ptr<Serving>& serving, std::shared_ptr<void> turn);
  void RunInTurn(const std::shared_ptr<Serving>& serving);
  std::shared_ptr<Loaded> Load(const App& app, int64_t version);
  void GrantFunctions(const App& app, Loaded& loaded) const;

  Runtime& runtime_;
  const StoredApps apps_;
  const Tokens tokens_;
  const FunctionSet functions_;
  const FunctionSet withheld_;
  const Limits upload_limits_;
  AppLog log_{runtime_};
  ConcurrencyLimit concurrency_{64, "requests to apps"};
  ConflictQueue conflicts_;
  std::chrono::steady_clock::time_point next_poll_;
  std::mutex mutex_;
  // The most recently used version comes first.
  std::list<std::shared_ptr<Loaded>> cache_;
};

}  // namespace runsdk::server
