#pragma once

#include <future>
#include <map>
#include <string>

#include "server/apps/analyzer.h"
#include "server/apps/host.h"

namespace runsdk::server {

// Starts the runs of the apps' schedules. A firing has an idempotency key, and stays in the store
// until its run has paused or ended. So each firing runs once, even if several servers see it or a
// server dies.
class Scheduler {
 public:
  Scheduler(Runtime& runtime, AppHost& host, AppAnalyzer& analyzer)
      : runtime_(runtime), host_(host), analyzer_(analyzer) {}

  // Starts the firings that are due, and stores the next firing of those whose run has returned.
  void Poll();

 private:
  void Advance(const Record<Firing>& record);
  bool IsPaused(const std::optional<std::string>& run_id) const;
  // Whether the firing must start no run. Skips and NoteMissedTimes tell the app's log why.
  bool Skips(const App& app, const Firing& firing) const;
  void NoteMissedTimes(const App& app, const Firing& firing, const Schedule& schedule);

  Runtime& runtime_;
  AppHost& host_;
  AppAnalyzer& analyzer_;
  // The runs that this server has started, by the key of their firing.
  std::map<std::string, std::future<Outcome>> started_;
};

}  // namespace runsdk::server
