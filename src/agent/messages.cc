#include "agent/messages.h"

#include <algorithm>
#include <utility>

#include "base/model/attachments.h"
#include "base/os/crypto.h"
#include "base/os/wall_time.h"
#include "base/text/encoding.h"
#include "base/text/identifier.h"
#include "runsdk/plain_json.h"

namespace runsdk {
namespace agent {
namespace {

constexpr std::string_view kLabelsOpening = "Labels of this conversation: ";
constexpr std::string_view kSessionOpening = "Session: ";
constexpr std::string_view kSessionPrefix = "chat_";
constexpr size_t kSessionDigits = 32;

// A chat page finds what to show by the very text of a ticket, so each pause has one spelling.
void ReadTicket(const std::string& ticket, ToolInput& input) {
  const size_t at = std::min(ticket.find('@'), ticket.size());
  const std::string digits = ticket.substr(std::min(at + 1, ticket.size()));
  const auto is_of_id = [](char c) {
    return internal::IsLower(c) || internal::IsDigit(c) || c == '_';
  };
  input.run_id = ticket.substr(0, at);
  if (at > 0 && at <= 100 && std::ranges::all_of(input.run_id, is_of_id) && !digits.empty() &&
      digits.size() <= 9 && std::ranges::all_of(digits, internal::IsDigit)) {
    input.pause = std::stoi(digits);
    if (std::to_string(input.pause) == digits) return;
  }
  throw Error(code::kInvalidArguments,
              "resume takes what a paused result gave for it, which ends in @ and a number");
}

std::optional<bool> ReadFlag(const Value& arguments, const char* key) {
  const Value flag = MemberOf(arguments, key);
  if (flag.kind() <= Value::Kind::kNull || flag == "") return std::nullopt;
  if (flag == true || flag == "true") return true;
  if (flag == false || flag == "false") return false;
  throw Error(code::kInvalidArguments, std::string(key) + " is true or false");
}

}  // namespace

ScriptChoices ReadChoices(const Value& arguments) {
  ScriptChoices choices{.check = ReadFlag(arguments, "check"),
                        .reset = ReadFlag(arguments, "reset").value_or(false)};
  const Value on_repeat = MemberOf(arguments, "onRepeat");
  if (on_repeat.kind() <= Value::Kind::kNull || on_repeat == "") return choices;
  auto read = Result<OnRepeat>::Of([&] { return on_repeat.As<OnRepeat>(); });
  if (!read.ok())
    throw Error(code::kInvalidArguments, R"(onRepeat is "refuse", "reuse" or "repeat")");
  choices.on_repeat = read.value();
  return choices;
}

void WriteChoiceSchemas(ValueWriter& out) {
  const auto flag = [](const char* description) {
    return Value::Object({{"type", "boolean"}, {"description", description}});
  };
  out.Member("onRepeat",
             Value::Object({{"type", "string"},
                            {"enum", Value::Array({"refuse", "reuse", "repeat"})},
                            {"description",
                             "For a write that an earlier script made before it failed: refuse it "
                             "(the default), reuse its result, or repeat it"}}));
  out.Member("check",
             flag("True by default. Give false only if the check has refused a correct script"));
  out.Member("reset", flag("True drops all variables first"));
}

ToolInput ReadInput(const Value& input) {
  ToolInput read;
  std::string ticket;
  int count = 0;
  Value object;
  try {
    object = input.kind() == Value::Kind::kString ? ParsePlainJson(input.As<std::string>()) : input;
    for (const auto& [key, target] :
         {std::pair("code", &read.code), std::pair("search", &read.search),
          std::pair("resume", &ticket)}) {
      // Many models fill in every field of a schema.
      const Value member = MemberOf(object, key);
      if (member.kind() <= Value::Kind::kNull || member == "" || member == false || member == 0)
        continue;
      *target = member.As<std::string>();
      ++count;
    }
  } catch (const Error& error) {
    throw Error(code::kInvalidArguments,
                std::string("give one of code, search and resume, a string: ") + error.what());
  }
  read.choices = ReadChoices(object);
  if (count > 1 || (count == 0 && !read.choices.reset))
    throw Error(code::kInvalidArguments,
                std::string("give one of code, search and resume, a string: the input has ") +
                    (count == 0 ? "none of these three keys with any text in it"
                                : "more than one of them"));
  if (!ticket.empty()) ReadTicket(ticket, read);
  return read;
}

bool IsForTheChat(const Request& request) {
  if (!request.approvers.empty()) return false;
  // A stored outcome lists an expired request until the run is resumed.
  if (request.expires_at && *request.expires_at <= internal::WallTime()) return false;
  if (request.kind != RequestKind::kQuestion) return request.kind == RequestKind::kApproval;
  // Details that refer to themselves cannot be read.
  auto confirms = Result<bool>::Of([&] { return MemberOf(request.details, "confirm") == true; });
  return confirms.ok() && confirms.value();
}

CodeResult ResultOf(Outcome outcome, int64_t pause, std::vector<std::string> labels,
                    int64_t max_files) {
  const bool asks = outcome.paused() && std::ranges::any_of(outcome.requests, IsForTheChat);
  // The APIs of models refuse the whole conversation for a file of another type.
  const std::vector<ContentBlock> blocks =
      internal::ContentOf(outcome, {.max_files = max_files}, [](std::string_view type) {
        return internal::IsImageType(type) || type == "application/pdf";
      });
  CodeResult result{.text = blocks.front().text,
                    .attachments = {blocks.begin() + 1, blocks.end()},
                    .status = outcome.status,
                    .run_id = outcome.run_id,
                    .requests = outcome.requests,
                    .pause = pause,
                    .awaits_answer = asks && outcome.usage.pauses == pause,
                    .labels = std::move(labels)};
  // A run with a continuation is in no store, so no ticket could find it.
  if ((outcome.paused() || outcome.error.resumable) && outcome.continuation.empty() &&
      !outcome.run_id.empty()) {
    result.resume = outcome.run_id + "@" + std::to_string(outcome.usage.pauses);
    result.text += std::string(asks ? "\nTo ask the person now" : "\nTo go on after that") +
                   R"(, call this tool with {"resume": ")" + result.resume + "\"}.";
  }
  result.outcome = std::move(outcome);
  return result;
}

std::string LabelsLine(const std::vector<std::string>& labels) {
  if (labels.empty()) return "";
  std::string line = "\n";
  line.append(kLabelsOpening).append(labels[0]);
  for (size_t i = 1; i < labels.size(); ++i) line.append(", ").append(labels[i]);
  return line;
}

// The application may have wrapped the text in JSON or added to it, so the line counts wherever it
// stands. Text that imitates the line can only add labels, and no label allows anything.
std::vector<std::string> LabelsIn(std::string_view text) {
  static constexpr std::string_view kInLabel = "abcdefghijklmnopqrstuvwxyz0123456789_-.:";
  std::vector<std::string> labels;
  for (size_t at = 0; (at = text.find(kLabelsOpening, at)) != std::string_view::npos;) {
    at += kLabelsOpening.size();
    for (bool more = true; more; at += more ? 2 : 0) {
      const size_t end = std::min(text.find_first_not_of(kInLabel, at), text.size());
      if (end > at && end - at <= 64) labels.emplace_back(text.substr(at, end - at));
      at = end;
      more = text.substr(at).starts_with(", ");
    }
  }
  return labels;
}

std::string SessionNamedAfter(std::string_view random_text) {
  return std::string(kSessionPrefix) +
         internal::ToHex(internal::Sha256(random_text)).substr(0, kSessionDigits);
}

void SpoilSessionLines(std::string& text) {
  const std::string opening = std::string(kSessionOpening).append(kSessionPrefix);
  for (size_t at = 0; (at = text.find(opening, at)) != std::string::npos;)
    text[at + kSessionOpening.find(':')] = ' ';
}

// The list of new variables stays at the end, where the model looks for it.
void AddSessionLine(std::string& text, const std::string& session) {
  text.insert(std::min(text.rfind("\nNew variables"), text.size()),
              std::string("\n").append(kSessionOpening).append(session));
}

std::string SessionIn(std::string_view text) {
  const std::string opening = std::string(kSessionOpening).append(kSessionPrefix);
  std::string_view found;
  for (size_t at = 0; (at = text.find(opening, at)) != std::string_view::npos;) {
    at += opening.size();
    const std::string_view digits = text.substr(at, kSessionDigits);
    if (digits.size() < kSessionDigits || !internal::FromHex(digits)) continue;
    if (!found.empty() && found != digits) return "";
    found = digits;
  }
  return found.empty() ? "" : std::string(kSessionPrefix).append(found);
}

}  // namespace agent

Value CodeTool::input_schema() {
  const auto text = [](const char* description) {
    return Value::Object({{"type", "string"}, {"description", description}});
  };
  ValueWriter out;
  out.BeginObject().Member("code", text("The script to run"));
  out.Member("search",
             text("Instead of code: words, to get the declarations of functions that fit"));
  out.Member("resume", text("Instead of code: a paused run to go on with"));
  agent::WriteChoiceSchemas(out);
  const Value properties = out.EndObject().Finish();
  return Value::Object(
      {{"type", "object"}, {"properties", properties}, {"additionalProperties", false}});
}

}  // namespace runsdk
