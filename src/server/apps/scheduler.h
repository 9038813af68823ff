#pragma once

#include <future>
#include <map>
#include <string>

#include "server/apps/analyzer.h"
#include "server/apps/host.h"

namespace runsdk::server {

// Starts the runs of schedules. A firing has an idempotency key, and stays in the store until its
// run has paused or ended. So it runs once, whichever servers see it, and whichever of them die.
class Scheduler {
 public:
  Scheduler(Runtime& runtime, AppHost& host, AppAnalyzer& analyzer)
      : runtime_(runtime), host_(host), analyzer_(analyzer) {}

  void Poll();

 private:
  void Advance(const Record<Firing>& record);
  bool IsPaused(const std::optional<std::string>& run_id) const;

  Runtime& runtime_;
  AppHost& host_;
  AppAnalyzer& analyzer_;
  // By the keys of their firings.
  std::map<std::string, std::future<Outcome>> started_;
};

}  // namespace runsdk::server
