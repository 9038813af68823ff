#include "server/apps/log/app_log.h"

#include <algorithm>
#include <array>
#include <utility>

#include "server/apps/host.h"
#include "server/http.h"
#include "server/run_metadata.h"

namespace runsdk::server {
namespace {

AppLogEntry EntryOfReport(const App& app, const AppFiles& live_files, const PageReport& report) {
  static constexpr std::array kCodes{"", "UNCAUGHT_ERROR", "UNHANDLED_REJECTION", "BLOCKED",
                                     "NOT_LOADED"};
  AppLogEntry entry{
      .source = LogSource::kPage,
      .level = report.level.value_or(LogLevel::kLog),
      .text = report.text,
      .version = std::clamp<int64_t>(report.version.value_or(app.version), 1, app.version),
      .request = report.page,
      .stack = report.stack};
  if (report.kind != PageReport::Kind::kConsole) {
    entry.level = LogLevel::kError;
    entry.code = kCodes.at(static_cast<size_t>(report.kind));
  }
  if (report.file) {
    const std::string path =
        "public" + *report.file + (report.file->ends_with('/') ? "index.html" : "");
    entry.Place(live_files, live_files.contains(path) ? path : path + ".html",
                report.line.value_or(0));
  }
  if (entry.version != app.version) entry.excerpt.reset();
  entry.Shorten();
  return entry;
}

}  // namespace

LoggedRequest LoggedRequestOf(const App& app, const AppRequest& request,
                              std::shared_ptr<const AppFiles> files) {
  LoggedRequest logged = LoggedRequest::Of(request.method, request.target, request.is_test);
  logged.version = app.version;
  logged.files = std::move(files);
  return logged;
}

LoggedRequest LoggedRequestOf(const RunInfo& run, std::shared_ptr<const AppFiles> files) {
  static constexpr std::string_view kOrigin = "http://app";
  const auto metadata = run.metadata.As<RunMetadata>();
  LoggedRequest request = LoggedRequest::Of(TextIn(run.input, "method"),
                                            TextIn(run.input, "url").substr(kOrigin.size()),
                                            metadata.is_test.has_value());
  request.version = metadata.version.value_or(0);
  request.files = std::move(files);
  return request;
}

Callback<Outcome> AppLog::Logging(const App& app, LoggedRequest request, Callback<Outcome> done) {
  return [this, owner = app.owner, id = app.id, request = std::move(request),
          done = std::move(done)](Result<Outcome> outcome) {
    // A fault here must not cost the request its response.
    Result<bool>::Of([&] {
      if (outcome.ok() && request.source == LogSource::kRequest)
        writer_.AddPageLabels(owner, id, DataLabels(outcome.value().labels));
      writer_.Add(
          owner, id,
          outcome.ok() ? EntriesOf(request, outcome.value()) : EntriesOf(request, outcome.error()));
      return true;
    });
    done(std::move(outcome));
  };
}

void AppLog::NoteRefusal(const App& app, const LoggedRequest& request,
                         const std::exception_ptr& error) {
  writer_.Add(app.owner, app.id, EntriesOf(request, error));
}

void AppLog::NoteSkipped(const App& app, const std::string& path, const std::string& why) {
  const LoggedRequest request = LoggedRequestOf(app, {.method = "POST", .target = path}, nullptr);
  writer_.Add(app.owner, app.id, {NoticeOn(request, LogLevel::kWarn, "SKIPPED", why)});
}

void AppLog::NoteEnd(const Outcome& outcome) {
  if (outcome.error.code != code::kCancelled && outcome.error.code != code::kSetAside) return;
  const std::string app_id = TextIn(outcome.metadata, "app_id");
  const std::optional<App> app =
      app_id.empty() ? std::nullopt : StoredApps(runtime_).FindById(app_id);
  if (!app) return;
  try {
    const RunInfo run = runtime_.Describe(outcome.run_id).get();
    writer_.Add(app->owner, app->id, EntriesOf(LoggedRequestOf(run, nullptr), outcome));
  } catch (const Error& error) {
    // An erasure cancels a run, and then removes it.
    if (error.code() != code::kUnknownRun) throw;
  }
}

void AppLog::NoteMissingFile(const App& app, const std::string& method, const std::string& path) {
  const LoggedRequest request{
      .source = LogSource::kPage, .text = method + " " + path, .version = app.version};
  const std::string file = "public" + path + (path.ends_with('/') ? "index.html" : "");
  const std::string text = method == "GET" || method == "HEAD"
                               ? "the app has no file " + Quoted(file)
                               : "nothing takes a " + method + " to " + Quoted(path);
  writer_.Add(app.owner, app.id,
              {NoticeOn(request, LogLevel::kError, code::kNotFound,
                        text + ", and its server module gets only the paths under /api/")});
}

void AppLog::NoteReports(const App& app, const AppFiles& live_files,
                         const std::vector<PageReport>& reports) {
  std::vector<AppLogEntry> entries;
  entries.reserve(reports.size());
  for (const PageReport& report : reports)
    entries.push_back(EntryOfReport(app, live_files, report));
  writer_.Add(app.owner, app.id, std::move(entries));
}

std::vector<AppLogEntry> AppLog::Read(const App& app, const LogQuery& query) {
  writer_.Flush();
  return StoredLog(runtime_, app.owner, app.id).Read(query);
}

}  // namespace runsdk::server
