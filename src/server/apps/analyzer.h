#pragma once

#include <optional>

#include "server/apps/code.h"

namespace runsdk::server {

// Reads what an app has written, in sandboxed tasks of its own. Its methods block, and throw a
// ScriptError that names the file.
class AppAnalyzer {
 public:
  explicit AppAnalyzer(bool hardened)
      : runtime_(
            {.load_module = LoadAppModule, .pool = {.standby_tasks = 0, .hardened = hardened}}) {}

  // It runs nothing of the server module.
  void CheckCompiles(const AppFiles& files);
  // Without those that never come again.
  std::map<std::string, Time> NextTimes(const std::map<std::string, Schedule>& schedules,
                                        Time after);

 private:
  Runtime runtime_;
};

}  // namespace runsdk::server
