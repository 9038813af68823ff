#include "server/apps/log/run_entries.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>
#include <span>

#include "server/apps/response.h"

namespace runsdk::server {
namespace {

// A log has no room for more, and an attempt may have a hundred thousand.
constexpr size_t kMaxLinesOfAttempt = 200;

// Names the app's files in the frames of the stack, and places the entry at the innermost of them.
// A frame is "    at NAME (FILE:LINE:COLUMN)" or "    at FILE:LINE:COLUMN".
void PlaceByStack(AppLogEntry& entry, const AppFiles& files, std::string_view stack) {
  static constexpr std::string_view kAt = "    at ";
  std::vector<std::string> frames;
  for (const auto& part : stack | std::views::split('\n')) {
    std::string frame(part.begin(), part.end());
    if (!frame.starts_with(kAt)) continue;
    frame.erase(0, kAt.size());
    const size_t end = frame.rfind(':', frame.rfind(':') - 1);
    const size_t start = frame.ends_with(')') ? frame.find('(') + 1 : 0;
    if (end == std::string::npos || end < start) continue;
    const std::string name = frame.substr(start, end - start);
    const std::string path = name == "script" ? ServerPathOf(files) : ModulePathOf(files, name);
    int64_t line = 0;
    std::from_chars(frame.data() + end + 1, frame.data() + frame.size(), line);
    if (!entry.file) entry.Place(files, path, line);
    if (!path.empty()) frame.replace(start, end - start, path);
    frames.push_back("at " + frame);
  }
  if (frames.size() < 2) return;
  entry.stack = frames[0];
  for (const std::string& frame : std::span(frames).subspan(1)) *entry.stack += "\n" + frame;
}

void PlaceInServerModule(AppLogEntry& entry, const LoggedRequest& request, int line) {
  if (request.files && !entry.file) entry.Place(*request.files, ServerPathOf(*request.files), line);
}

AppLogEntry EntryOfFailure(const LoggedRequest& request, const Failure& failure) {
  AppLogEntry entry = NoticeOn(request, LogLevel::kError, failure.code, failure.message);
  if (!failure.details.is_undefined()) entry.text += "\n" + std::string(failure.details.text());
  if (request.files) PlaceByStack(entry, *request.files, failure.stack);
  if (failure.line > 0) PlaceInServerModule(entry, request, failure.line);
  entry.Shorten();
  return entry;
}

// The body of the response stays out of the log, since secrets are not scrubbed from it.
std::optional<AppLogEntry> EntryOfResponse(const LoggedRequest& request, const Outcome& outcome) {
  const auto status =
      static_cast<int>(std::clamp(NumberIn(outcome.value, "status").value_or(0), 0.0, 1000.0));
  if (status < 200 || status > 599)
    return NoticeOn(
        request, LogLevel::kError, kInvalidApp,
        "the server module must be `export default { fetch(request) }`, and give a Response");
  // Nobody sees the response to a schedule, and only its sender sees that to a webhook.
  const bool is_seen = request.source == LogSource::kRequest || request.source == LogSource::kTest;
  if (status < (is_seen ? 500 : 400)) return std::nullopt;
  AppLogEntry entry = NoticeOn(request, LogLevel::kError, "ERROR_STATUS",
                               "the app answered with " + std::to_string(status));
  // An app that catches an error often answers 500 and says no more.
  for (const CallRecord& call : outcome.calls | std::views::reverse) {
    if (!call.error) continue;
    entry.text += ", after " + call.function + " had failed with " + call.error->code + ": " +
                  call.error->message;
    PlaceInServerModule(entry, request, call.line);
    break;
  }
  return entry;
}

std::optional<AppLogEntry> EntryOfEnd(const LoggedRequest& request, const Outcome& outcome) {
  if (outcome.completed()) return EntryOfResponse(request, outcome);
  if (HasGivenUp(outcome) || outcome.error.code == code::kOverloaded)
    return EntryOfFailure(request, outcome.error);
  if (outcome.requests.empty()) return std::nullopt;
  const Request& first = outcome.requests[0];
  AppLogEntry entry = NoticeOn(request, LogLevel::kInfo, "PAUSED",
                               "the run waits for a person to decide: " + first.summary);
  PlaceInServerModule(entry, request, first.line);
  return entry;
}

}  // namespace

LoggedRequest LoggedRequest::Of(const std::string& method, std::string_view target, bool is_test) {
  LoggedRequest request{.text = method + " " + std::string(target.substr(0, target.find('?')))};
  if (target.starts_with("/schedules/")) request.source = LogSource::kSchedule;
  if (target.starts_with("/webhooks/")) request.source = LogSource::kWebhook;
  if (is_test) request.source = LogSource::kTest;
  return request;
}

AppLogEntry NoticeOn(const LoggedRequest& request, LogLevel level, const std::string& code,
                     const std::string& text) {
  AppLogEntry entry{.source = request.source,
                    .level = level,
                    .code = code,
                    .text = text,
                    .version = request.version,
                    .request = request.text};
  entry.Shorten();
  return entry;
}

std::vector<AppLogEntry> EntriesOf(const LoggedRequest& request, const Outcome& outcome) {
  std::vector<AppLogEntry> entries;
  const auto add = [&](AppLogEntry entry, const std::string& place_in_run) {
    if (!outcome.run_id.empty()) {
      entry.run_id = outcome.run_id;
      entry.id = outcome.run_id + " " + place_in_run;
    }
    entry.labels = DataLabels(outcome.labels);
    entry.Shorten();
    entries.push_back(std::move(entry));
  };
  std::array<size_t, 2> lines{};
  for (size_t i = outcome.logs.size(); i-- > 0;) {
    const LogLine& log = outcome.logs[i];
    if (++lines.at(log.level >= LogLevel::kWarn ? 1 : 0) > kMaxLinesOfAttempt) continue;
    AppLogEntry entry{.source = request.source,
                      .level = log.level,
                      .text = log.text,
                      .version = request.version,
                      .request = request.text};
    PlaceInServerModule(entry, request, log.line);
    // The bytes that the run has logged so far tell its attempts apart.
    add(std::move(entry), std::to_string(outcome.usage.log_bytes) + " " + std::to_string(i));
  }
  std::ranges::reverse(entries);
  if (const std::optional<AppLogEntry> end = EntryOfEnd(request, outcome))
    add(*end, outcome.requests.empty() ? end->code.value_or("") : outcome.requests[0].id);
  return entries;
}

std::vector<AppLogEntry> EntriesOf(const LoggedRequest& request,
                                   const std::exception_ptr& refusal) {
  Failure failure{.code = code::kHostError, .message = "the run did not start"};
  try {
    std::rethrow_exception(refusal);
  } catch (const CompileError& error) {
    failure = error.failure();
  } catch (const Error& error) {
    // Another server has taken the run, and logs it.
    if (error.code() == code::kRunBusy || error.code() == code::kRuntimeClosed) return {};
    failure.code = error.code();
    // Other messages are for the operator, and may name the store's address.
    if (dynamic_cast<const HttpError*>(&error) != nullptr ||
        dynamic_cast<const ScriptError*>(&error) != nullptr || error.code() == code::kInvalidPolicy)
      failure.message += std::string(": ") + error.what();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `failure` says all.
  }
  return {EntryOfFailure(request, failure)};
}

}  // namespace runsdk::server
