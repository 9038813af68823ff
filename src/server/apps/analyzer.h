#pragma once

#include "server/apps/code.h"

namespace runsdk::server {

// Compiles an app's code and evaluates its cron expressions. Both are untrusted, so this happens in
// sandboxed tasks of a separate runtime. Its methods block, and throw a ScriptError that names the
// file at fault.
class AppAnalyzer {
 public:
  explicit AppAnalyzer(bool hardened)
      : runtime_(
            {.load_module = LoadAppModule, .pool = {.standby_tasks = 0, .hardened = hardened}}) {}

  // Compiles the server module without running it.
  void CheckCompiles(const AppFiles& files);
  // Returns the next time of each schedule. A schedule that will never fire again is left out.
  std::map<std::string, Time> NextTimes(const std::map<std::string, Schedule>& schedules,
                                        Time after);

  // The runtime for other scripts that look at untrusted code. It has no store and no functions.
  Runtime& sandbox() { return runtime_; }

 private:
  Runtime runtime_;
};

}  // namespace runsdk::server
