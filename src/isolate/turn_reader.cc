#include "isolate/turn_reader.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/model/limits.h"
#include "base/text/utf8.h"
#include "base/value/floats.h"
#include "base/value/json_text.h"
#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

constexpr uint32_t kMaxFailureBytes = 256 * 1024;
constexpr uint32_t kMaxVariablesBytes = 4 << 20;
constexpr int64_t kMaxDetailsDepth = 32;
// The `index` of a kSettled frame that ends one input of a shared task. If the input has thrown,
// the frame has no payload.
constexpr uint32_t kEndsInput = 1;

Failure Broken(std::string_view how) {
  return {.code = code::kWorkerLost,
          .message = "the task broke the protocol and was stopped: " + std::string(how),
          .resumable = true};
}

// The codes that a task may give its own failure. Limits that the host enforces, and the errors of
// calls, are for the host alone to report.
bool MayClaim(const std::string& claimed) {
  static constexpr std::array kCodes = {
      code::kSyntaxError,   code::kScriptError,    code::kSizeLimit,       code::kNotSerializable,
      code::kInvalidOption, code::kModuleNotFound, code::kFunctionMissing, code::kIteratorLost};
  return std::ranges::find(kCodes, claimed) != kCodes.end();
}

}  // namespace

void TurnReader::Feed(std::string_view bytes) {
  if (consumed_ > 0) input_ = input_.substr(std::exchange(consumed_, 0));
  // A large frame gets its room at once, instead of being copied each time that it outgrows it.
  if (awaited_bytes_ > 0)
    input_.reserve(sizeof(Frame) + static_cast<size_t>(awaited_bytes_) + kMaxReadBytes);
  input_ += bytes;
}

// A large payload keeps the buffer that it arrived in, and what follows it is copied instead.
std::string TurnReader::TakePayload(size_t length) {
  const size_t start = consumed_ + sizeof(Frame);
  consumed_ = start + length;
  std::string payload;
  if (length > 16 * kMaxReadBytes) {
    payload = std::exchange(input_, input_.substr(consumed_));
    payload.resize(std::exchange(consumed_, 0));
    payload.erase(0, start);
    return payload;
  }
  payload = input_.substr(start, length);
  if (consumed_ == input_.size()) {
    std::string().swap(input_);
    consumed_ = 0;
  }
  return payload;
}

TurnReader::Item TurnReader::Next() {
  for (;;) {
    const std::string_view rest = std::string_view(input_).substr(consumed_);
    if (rest.empty()) return NeedMore{};
    if (turns_owed_ == 0) return Broken("it spoke out of turn");
    if (rest.size() < sizeof(Frame)) return NeedMore{};
    const Frame frame = PeekFrame(rest);
    if (auto failure = CheckSize(frame)) return *failure;
    const bool is_whole = rest.size() >= sizeof(Frame) + frame.length;
    awaited_bytes_ = is_whole ? 0 : frame.length;
    if (!is_whole) return NeedMore{};

    try {
      Item item = Take(frame, TakePayload(frame.length));
      if (!std::holds_alternative<NeedMore>(item)) return item;
    } catch (const Error& error) {
      if (error.code() != code::kSizeLimit) return Broken(error.what());
      const char* subject = frame.type == Frame::Type::kCall ? "an argument" : "the result";
      return Failure{.code = code::kSizeLimit,
                     .message = std::string(subject) + " cannot cross: " + error.what(),
                     .line = LineOf(frame)};
    }
  }
}

int TurnReader::LineOf(const Frame& frame) const {
  return frame.number > 0 && frame.number <= limits_.source_bytes + 1
             ? static_cast<int>(frame.number)
             : 0;
}

std::optional<Failure> TurnReader::CheckSize(const Frame& frame) const {
  switch (frame.type) {
    case Frame::Type::kLog:
      if (frame.length <= limits_.log_bytes) return std::nullopt;
      return Exceeded(limits_, &ResolvedLimits::log_bytes, "the script", LineOf(frame));
    case Frame::Type::kCall:
    case Frame::Type::kSettled:
      if (frame.length > limits_.value_bytes) {
        return Exceeded(limits_, &ResolvedLimits::value_bytes,
                        frame.type == Frame::Type::kCall ? "a list of arguments" : "the result",
                        LineOf(frame));
      }
      if (report_bytes_ + frame.length <= limits_.journal_bytes) return std::nullopt;
      return Exceeded(limits_, &ResolvedLimits::journal_bytes, "the run", LineOf(frame));
    case Frame::Type::kThrown:
    case Frame::Type::kUnhandled:
      return frame.length <= kMaxFailureBytes ? std::nullopt
                                              : std::optional(Broken("a long error"));
    case Frame::Type::kVariables:
      return frame.length <= kMaxVariablesBytes ? std::nullopt
                                                : std::optional(Broken("too many variables"));
    case Frame::Type::kIdle:
    case Frame::Type::kBlocked:
    case Frame::Type::kPlace:
    case Frame::Type::kGiveUp:
    case Frame::Type::kPull:
    case Frame::Type::kClose:
      return frame.length == 0 ? std::nullopt : std::optional(Broken("a malformed frame"));
    default:
      return Broken("an unknown frame");
  }
}

// What a replayed turn gives is only compared with the journal, and reaches no function.
CheckedText TurnReader::Check(std::string_view payload, int64_t max_depth) const {
  return CheckValueText(payload, max_depth, limits_.value_bytes,
                        replaying_ ? Cycles::kAsWritten : Cycles::kUnfolded);
}

TurnReader::Item TurnReader::Take(const Frame& frame, std::string payload) {
  switch (frame.type) {
    case Frame::Type::kLog:
      if (frame.index >= RunsdkNames(LogLevel{}).size() || !IsUtf8(payload)) {
        return Broken("a malformed log line");
      }
      ++logs_;
      return Logged{
          .log = {.level = static_cast<LogLevel>(frame.index), .text = std::move(payload)},
          .line = LineOf(frame)};
    case Frame::Type::kPlace:
      return Place{.line = LineOf(frame)};
    case Frame::Type::kCall:
      return TakeCall(frame, std::move(payload));
    case Frame::Type::kPull:
    case Frame::Type::kClose:
      if (std::ssize(report_.calls) >= limits_.calls)
        return Exceeded(limits_, &ResolvedLimits::calls, "the script", LineOf(frame));
      report_.calls.push_back({.line = LineOf(frame), .continues = frame.index});
      if (frame.type == Frame::Type::kClose) report_.calls.back().closes = true;
      return NeedMore{};
    case Frame::Type::kGiveUp:
      if (!report_.given_up) report_.given_up.emplace();
      if (std::ssize(*report_.given_up) >= limits_.calls)
        return Broken("it gave up too many calls");
      report_.given_up->push_back(frame.index);
      return NeedMore{};
    case Frame::Type::kSettled:
      return TakeResult(frame, std::move(payload));
    case Frame::Type::kVariables:
      if (report_.variables) return Broken("a second list of variables");
      report_.variables = Value::Parse(std::move(payload)).As<VariableChanges>();
      return NeedMore{};
    case Frame::Type::kThrown:
      return TakeThrown(frame, std::move(payload), report_.thrown);
    case Frame::Type::kUnhandled:
      return TakeThrown(frame, std::move(payload), report_.unhandled);
    default:
      return EndTurn(frame);
  }
}

TurnReader::Item TurnReader::TakeResult(const Frame& frame, std::string payload) {
  if (report_.settled) return Broken("a second result");
  const bool ends_input = frame.index == kEndsInput;
  if (ends_input != is_shared_) return Broken("a result of the wrong kind");
  InputResult result{.logs = std::exchange(logs_, 0)};
  if (ends_input && report_.thrown) {
    Failure error = std::exchange(report_.thrown, {})->error;
    report_bytes_ +=
        std::ssize(error.message) + std::ssize(error.stack) + std::ssize(error.details.text());
    result.error = std::make_shared<const Failure>(std::move(error));
  } else {
    report_bytes_ += frame.length;
    if (Check(payload, limits_.value_depth).has_white_space) return Broken("a malformed result");
    result.value = WithOneNaN(ValueAccess::Own(std::move(payload)));
  }
  if (!ends_input) {
    report_.settled = true;
    report_.value = std::move(result.value);
  } else if (report_.calls.empty()) {
    // An input that has made a call got no answer, so no result counts from that input on.
    if (report_.inputs.size() == kMaxInputsPerTurn) return Broken("too many results");
    report_.inputs.push_back(std::move(result));
  }
  return NeedMore{};
}

TurnReader::Item TurnReader::EndTurn(const Frame& frame) {
  if (frame.type == Frame::Type::kBlocked) {
    if (report_.calls.empty()) return Broken("a wait for no call");
    report_.blocked = true;
  } else if (frame.number < -1 || frame.number > kLatestTime) {
    return Broken("a timer out of range");
  } else if (frame.number >= 0) {
    report_.wake_at = frame.number;
  }
  --turns_owed_;
  report_bytes_ = 0;
  logs_ = 0;
  return std::exchange(report_, {});
}

TurnReader::Item TurnReader::TakeCall(const Frame& frame, std::string payload) {
  if (frame.index >= function_count_) return Broken("a call to a function that it was not given");
  if (frame.number < 0 || frame.number > limits_.source_bytes + 1) return Broken("a false line");
  if (std::ssize(report_.calls) >= limits_.calls) {
    return Exceeded(limits_, &ResolvedLimits::calls, "the script", LineOf(frame));
  }
  const CheckedText checked = Check(payload, limits_.value_depth + 1);
  if (!payload.starts_with('[') || checked.has_white_space) return Broken("malformed arguments");
  report_bytes_ += checked.expanded_bytes;
  report_.expansion_bytes += checked.expanded_bytes - frame.length;
  const Value args = WithOneNaN(ValueAccess::Own(std::move(payload)));
  report_.calls.push_back(
      {.function = frame.index, .args = args, .line = static_cast<int>(frame.number)});
  return NeedMore{};
}

TurnReader::Item TurnReader::TakeThrown(const Frame& frame, std::string payload,
                                        std::optional<Thrown>& place) {
  auto error = Value::Parse(std::move(payload)).As<Failure>();
  // The details come as the text of plain JSON, so that no key in them can pass for a tag.
  if (!error.details.is_undefined()) {
    error.details = ParsePlainJson(error.details.As<std::string>());
    CheckValueText(error.details.text(), kMaxDetailsDepth, kMaxFailureBytes);
    if (error.details.kind() != Value::Kind::kObject) return Broken("a false error");
  }
  if (place || !MayClaim(error.code) || error.resumable || error.excerpt || error.line < 0 ||
      error.column < 0 || frame.number < -1 || frame.number >= limits_.calls) {
    return Broken("a false error");
  }
  place = Thrown{.error = error};
  if (frame.number >= 0) place->call = static_cast<uint32_t>(frame.number);
  return NeedMore{};
}

}  // namespace runsdk::internal
