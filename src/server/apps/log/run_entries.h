#pragma once

// Turns what a run of an app's server module has done into entries of the app's log.

#include <memory>
#include <string>
#include <vector>

#include "server/apps/log/entry.h"

namespace runsdk::server {

// The HTTP request that a run serves, and the code that serves it.
struct LoggedRequest {
  // `target` is the path and the query. The log leaves out the query, which may hold a secret.
  static LoggedRequest Of(const std::string& method, std::string_view target, bool is_test);

  LogSource source = LogSource::kRequest;
  // The method and the path.
  std::string text{};
  int64_t version = 0;
  // Null if the version is no longer stored.
  std::shared_ptr<const AppFiles> files{};
};

// Returns the console output of the attempt, and then its error or its pause, if it has one.
std::vector<AppLogEntry> EntriesOf(const LoggedRequest& request, const Outcome& outcome);
// Returns the error of an attempt that could not start.
std::vector<AppLogEntry> EntriesOf(const LoggedRequest& request, const std::exception_ptr& refusal);
// An entry of the server's own about the request.
AppLogEntry NoticeOn(const LoggedRequest& request, LogLevel level, const std::string& code,
                     const std::string& text);

}  // namespace runsdk::server
