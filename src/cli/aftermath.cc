#include "cli/aftermath.h"

#include <algorithm>
#include <string_view>

#include "base/text/utf8.h"
#include "cli/printer.h"

namespace runsdk::cli {
namespace {

constexpr int64_t kMostListedWrites = 20;
constexpr size_t kMostBytesOfWrite = 200;

bool IsWriteCall(const CallRecord& call) {
  return call.reused || call.effect.value_or(Effect::kRead) != Effect::kRead;
}

bool WriteTookEffect(const CallRecord& call) {
  return IsWriteCall(call) && call.status == CallStatus::kSucceeded;
}

std::string ShortJson(const Value& value) {
  if (value.is_undefined()) return "undefined";
  return OneLine(internal::Excerpt(value.text(), kMostBytesOfWrite));
}

std::string WriteLine(const CallRecord& call) {
  std::vector<std::string> arguments;
  if (call.args.kind() == Value::Kind::kArray)
    call.args.ForEachElement([&](const Value& one) { arguments.push_back(ShortJson(one)); });
  std::string out = "  " + call.function + "(" + Join(arguments, ", ") + ")";
  if (!call.result.is_undefined()) out += " gave " + ShortJson(call.result);
  if (call.reused) out += ", in an earlier run";
  if (call.status == CallStatus::kUnknown) out += ", with an unknown outcome";
  return out + "\n";
}

}  // namespace

std::string WritesText(const Outcome& outcome) {
  std::string lines;
  int64_t count = 0;
  bool has_unknown = false;
  for (const CallRecord& call : outcome.calls) {
    const bool is_unknown = IsWriteCall(call) && call.status == CallStatus::kUnknown;
    if (!is_unknown && !WriteTookEffect(call)) continue;
    has_unknown |= is_unknown;
    if (++count <= kMostListedWrites) lines += WriteLine(call);
  }
  if (count == 0) return "";
  if (count > kMostListedWrites) {
    lines += "  and " + std::to_string(count - kMostListedWrites) + " more; see runsdk show " +
             outcome.run_id + " --json\n";
  }
  return (has_unknown ? "Writes that took effect, or may have:\n" : "Writes that took effect:\n") +
         lines;
}

std::string RepairAdvice(const Outcome& outcome) {
  // The message of ALREADY_DONE has advice of its own.
  if (!outcome.session || outcome.error.code == code::kAlreadyDone ||
      std::ranges::none_of(outcome.calls, WriteTookEffect))
    return "";
  return "Run the fixed script with --on-repeat reuse, so that only repeatable writes happen "
         "again.\n";
}

std::string MessageWithFlags(const Failure& error) {
  std::string message = error.message;
  if (error.code != code::kAlreadyDone) return message;
  const auto reword = [&](std::string_view option, std::string_view flag) {
    if (const size_t at = message.find(option); at != std::string::npos)
      message.replace(at, option.size(), flag);
  };
  reword(R"(Send the script with onRepeat "reuse")", "Run the script with --on-repeat reuse");
  reword(R"(send the script with onRepeat "repeat")", "run the script with --on-repeat repeat");
  reword(R"(with "repeat")", "with --on-repeat repeat");
  return message;
}

std::string VariablesText(const std::vector<Variable>& variables) {
  std::string out;
  for (const auto& [name, type, length, bytes] : variables) {
    std::vector<std::string> sizes;
    if (length) sizes.push_back("length " + std::to_string(*length));
    if (bytes) sizes.push_back("about " + Count(*bytes, "byte"));
    out += "  " + OneLine(name) + ": " + OneLine(type) +
           (sizes.empty() ? "" : " (" + Join(sizes, ", ") + ")") + "\n";
  }
  return out;
}

std::string SessionChangeText(const SessionOutcome& session) {
  std::string out;
  if (session.expired)
    out += "The session's variables had expired, so this script started with none.\n";
  if (session.change == SessionChange::kSuperseded)
    out +=
        "This script's variables were not kept, because the session went on while it was paused.\n";
  if (session.change == SessionChange::kDropped)
    out += "The session could not keep its variables, so its next script starts with none.\n";
  if (session.variables.empty()) return out;
  return out + "New variables, from script-" + std::to_string(session.script) + ":\n" +
         VariablesText(session.variables);
}

}  // namespace runsdk::cli
