#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/call.h"
#include "runsdk/export.h"
#include "runsdk/reflect.h"
#include "runsdk/request.h"
#include "runsdk/session.h"
#include "runsdk/value.h"

namespace runsdk {

// The state of a run. An attempt never ends as kRunning: only operations that read a stored run,
// such as Runtime::Get, report it.
enum class Status : uint8_t { kRunning, kPaused, kCompleted, kFailed };
RUNSDK_ENUM(Status, "running", "paused", "completed", "failed")

enum class LogLevel : uint8_t { kDebug, kLog, kInfo, kWarn, kError };
RUNSDK_ENUM(LogLevel, "debug", "log", "info", "warn", "error")

struct LogLine {
  LogLevel level = LogLevel::kLog;
  std::string text{};
  // The script's line that logged, or 0 if unknown. It is not stored, so only the attempt that ran
  // that line knows it.
  int line = 0;

  bool operator==(const LogLine& other) const { return level == other.level && text == other.text; }
};
RUNSDK_STRUCT(LogLine, level, text)

// Why a run or a call failed.
struct Failure {
  std::string code{};
  std::string message{};
  // The position in the source as it was given, counting from 1, or 0 if unknown.
  int line = 0;
  int column = 0;
  std::string stack{};
  // What an uncaught error had besides its message, as an object of plain JSON: its own fields, its
  // `cause` and its inner `errors`. Long parts are shortened.
  Value details{};
  // For SYNTAX_ERROR and TYPE_ERROR: the text of `line`, or of the part of it around `column`.
  std::optional<std::string> excerpt{};
  // True if only the attempt failed. The run can then be resumed.
  bool resumable = false;
  // For HOST_ERROR, the exception that the function threw. It may hold secrets, so it is never
  // serialized, and is available only in the attempt in which it was thrown.
  std::exception_ptr cause{};
  // The index of the call whose error failed the run, if any. Like `cause`, it is not stored.
  std::optional<uint32_t> call{};
};
RUNSDK_STRUCT(Failure, code, message, line, column, stack, details, excerpt, resumable)

enum class CallStatus : uint8_t {
  // Not started yet.
  kQueued,
  // Waiting for a person to decide its request.
  kWaiting,
  kRunning,
  kSucceeded,
  // The function threw, or the arguments failed its check.
  kFailed,
  // Refused by policy or by a person, or its request expired.
  kDenied,
  // Dropped without effect, since the script no longer needed it.
  kWithdrawn,
  // The function started, and its effect may or may not have happened.
  kUnknown,
  // Recorded by a preview, without running the function.
  kSimulated,
};
RUNSDK_ENUM(CallStatus, "queued", "waiting", "running", "succeeded", "failed", "denied",
            "withdrawn", "unknown", "simulated")

// A call that the script made, and what became of it.
struct RUNSDK_EXPORT CallRecord {
  // The call's position among the calls of the run, from 0.
  uint32_t index = 0;
  std::string function{};
  CallStatus status = CallStatus::kQueued;
  // Set once the function is about to start.
  std::optional<Effect> effect{};
  // The list of arguments, with secrets redacted. Once the call has been checked, these are the
  // arguments that its check returned.
  Value args{};
  int line = 0;
  std::optional<Failure> error{};
  // In a failed outcome: the result of a write that took effect, with secrets redacted.
  Value result{};
  // The function did not run, and the call gave the result of an earlier run. See OnRepeat.
  bool reused = false;
  // The function was started with arguments that an approver substituted, which are `args`.
  bool edited = false;
  // Set if this call fetched further items of an iterator, or closed it: the index of the call that
  // started the iterator.
  std::optional<uint32_t> continues{};

  // Returns the JSON form that all languages share. See Outcome::ToValue.
  Value ToValue() const;
};

// What the whole run has used so far.
struct Usage {
  double cpu_ms = 0;
  int64_t calls = 0;
  int64_t log_bytes = 0;
  int64_t journal_bytes = 0;
  int64_t pauses = 0;
};

// The default length limit of Outcome::ToModelText.
inline constexpr int64_t kModelTextChars = 4000;

// One part of a message to a model. See Outcome::ToModelContent.
struct ContentBlock {
  enum class Type : uint8_t { kText, kImage, kFile };

  Type type = Type::kText;
  std::string text{};
  // For an image or a file: its bytes in base64, its media type, and its name if it has one.
  std::string data{};
  std::string media_type{};
  std::string name{};
};
RUNSDK_ENUM(ContentBlock::Type, "text", "image", "file")

// The limits of Outcome::ToModelContent. The text says what was left out, and why.
struct ContentLimits {
  int64_t max_chars = kModelTextChars;
  // The number of images and files, and their total size.
  int64_t max_files = 10;
  int64_t max_bytes = int64_t{10} << 20;
};
RUNSDK_STRUCT(ContentLimits, max_chars, max_files, max_bytes)

// How an attempt (one Runtime::Run or Runtime::Resume) ended.
struct RUNSDK_EXPORT Outcome {
  Status status = Status::kRunning;
  std::string run_id{};
  // If completed: the value that the script returned.
  Value value{};
  // If paused: the requests that wait for a person's decision, in the order of their calls.
  std::vector<Request> requests{};
  // If paused: when the next timer fires or the next request expires.
  std::optional<Time> wake_at{};
  // If paused or resumable, in a runtime without a store: the run's sealed state. Keep it, and pass
  // it to Runtime::Resume.
  std::string continuation{};
  // If failed: the reason.
  Failure error{};
  // The logs of this attempt only.
  std::vector<LogLine> logs{};
  // The calls of the whole run.
  std::vector<CallRecord> calls{};
  // The labels of all the data that the run has received, sorted. `value`, `error` and `logs` may
  // contain any of that data.
  std::vector<std::string> labels{};
  // Set if the run belongs to a session.
  std::optional<SessionOutcome> session{};
  Usage usage{};
  // The `metadata` that the run was started with. It is not part of the text for a model.
  Value metadata{};

  bool completed() const { return status == Status::kCompleted; }
  bool paused() const { return status == Status::kPaused; }
  bool failed() const { return status == Status::kFailed; }

  // Returns the form that all languages share, with keys in camelCase. Its text() is JSON.
  Value ToValue() const;
  // Describes the outcome for the model that wrote the script, in at most `max_chars` characters.
  // Long values are shortened so that their structure still shows. The text never includes the
  // continuation or `error.cause`.
  std::string ToModelText(int64_t max_chars = kModelTextChars) const;
  // Returns that text as the first block, followed by the images and files in `value`.
  std::vector<ContentBlock> ToModelContent(const ContentLimits& limits = {}) const;
};

// Like Outcome::ToModelText, for an outcome in the form that Outcome::ToValue returns.
RUNSDK_EXPORT std::string ModelText(const Value& outcome, int64_t max_chars = kModelTextChars);
RUNSDK_EXPORT std::vector<ContentBlock> ModelContent(const Value& outcome,
                                                     const ContentLimits& limits = {});

// A notification of something that happened during an attempt. See RunOptions::on_event.
struct RUNSDK_EXPORT Event {
  // A kCall event is sent when a function starts, and when a call ends.
  enum class Kind : uint8_t { kLog, kCall, kRequest, kProgress };

  // Increases from 1 over the whole run. Numbers are skipped after an attempt that was lost, as in
  // a crash. See Runtime::Watch.
  int64_t number = 0;
  Kind kind = Kind::kLog;
  std::string run_id{};
  // Only the field that `kind` names is set. kProgress also sets `call`, without its arguments.
  LogLine log{};
  CallRecord call{};
  Request request{};
  Progress progress{};

  // Returns the JSON form that all languages share. See Outcome::ToValue.
  Value ToValue() const;
};
RUNSDK_ENUM(Event::Kind, "log", "call", "request", "progress")

}  // namespace runsdk
