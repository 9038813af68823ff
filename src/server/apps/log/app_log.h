#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/apps/log/log_writer.h"
#include "server/apps/log/run_entries.h"

namespace runsdk::server {

// An error or a line of console output, as a page reports it. The page can make up all of it.
struct PageReport {
  enum class Kind : uint8_t { kConsole, kUncaught, kUnhandled, kBlocked, kNotLoaded };

  Kind kind = Kind::kConsole;
  // For console output. The other kinds are errors.
  std::optional<LogLevel> level{};
  std::string text{};
  // The version that the page came from, by default the live version.
  std::optional<int64_t> version{};
  // The paths of the page and of the code, as the page knows them: "/" is public/index.html.
  std::optional<std::string> page{};
  std::optional<std::string> file{};
  std::optional<int64_t> line{};
  std::optional<std::string> stack{};
};
RUNSDK_ENUM(PageReport::Kind, "console", "uncaught", "unhandled", "blocked", "not_loaded")
RUNSDK_STRUCT(PageReport, kind, level, text, version, page, file, line, stack)

// Keeps the recent errors and console output of all apps. Any thread may call any method, and only
// NoteEnd, Read and Flush block. This object must outlive the attempts of the apps' runs.
class AppLog {
 public:
  explicit AppLog(Runtime& runtime) : runtime_(runtime), writer_(runtime) {}

  // Returns a callback that logs the end of an attempt, and then calls `done`.
  Callback<Outcome> Logging(const App& app, LoggedRequest request, Callback<Outcome> done);
  // Logs an error that kept a run from starting.
  void NoteRefusal(const App& app, const LoggedRequest& request, const std::exception_ptr& error);
  // Logs a warning about a schedule or a webhook, such as "/schedules/digest", that did not run.
  void NoteSkipped(const App& app, const std::string& path, const std::string& why);
  // Logs the end of an app's run that no attempt may have seen, because the run was cancelled or
  // set aside. Other outcomes are ignored.
  void NoteEnd(const Outcome& outcome);

  // Logs an HTTP request of a page that neither a file nor the server module takes.
  void NoteMissingFile(const App& app, const std::string& method, const std::string& path);
  // `live_files` are the files of the live version.
  void NoteReports(const App& app, const AppFiles& live_files,
                   const std::vector<PageReport>& reports);

  // Returns the newest entries first, with all that this object has been told.
  std::vector<AppLogEntry> Read(const App& app, const LogQuery& query);
  void Flush() { writer_.Flush(); }

 private:
  Runtime& runtime_;
  LogWriter writer_;
};

struct AppRequest;

// The HTTP request for the live version of the app, whose files are `files`.
LoggedRequest LoggedRequestOf(const App& app, const AppRequest& request,
                              std::shared_ptr<const AppFiles> files);
// The HTTP request that a stored run of an app serves.
LoggedRequest LoggedRequestOf(const RunInfo& run, std::shared_ptr<const AppFiles> files);

}  // namespace runsdk::server
