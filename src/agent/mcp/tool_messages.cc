#include "agent/mcp/tool_messages.h"

#include <span>

#include "base/model/attachments.h"
#include "base/text/encoding.h"
#include "runsdk/text.h"

namespace runsdk::agent {
namespace {

Value ToolOf(const char* name, const std::string& description, const char* parameter,
             const char* meaning, bool is_required = true) {
  const Value property = Value::Object({{"type", "string"}, {"description", meaning}});
  ValueWriter properties;
  properties.BeginObject().Member(parameter, property);
  if (std::string_view(name) == "execute") WriteChoiceSchemas(properties);
  const Value schema =
      Value::Object({{"type", "object"},
                     {"properties", properties.EndObject().Finish()},
                     {"required", is_required ? Value::Array({parameter}) : Value::Array()}});
  return Value::Object(
      {{"name", name},
       {"description", description},
       {"inputSchema", schema},
       {"annotations", Value::Object({{"readOnlyHint", std::string_view(name) == "search"}})}});
}

Value McpBlockOf(const ContentBlock& block) {
  if (block.type == ContentBlock::Type::kText)
    return Value::Object({{"type", "text"}, {"text", VisibleText(block.text)}});
  if (block.type == ContentBlock::Type::kImage || block.media_type.starts_with("audio/")) {
    return Value::Object({{"type", block.type == ContentBlock::Type::kImage ? "image" : "audio"},
                          {"data", block.data},
                          {"mimeType", block.media_type}});
  }
  const std::string name = block.name.empty() ? "file" : internal::PercentEncoded(block.name);
  const Value resource = Value::Object(
      {{"uri", "attachment:///" + name}, {"mimeType", block.media_type}, {"blob", block.data}});
  return Value::Object({{"type", "resource"}, {"resource", resource}});
}

Value ToolResult(const std::vector<ContentBlock>& blocks, bool is_error) {
  ValueWriter content;
  content.BeginArray();
  for (const ContentBlock& block : blocks) content.Append(McpBlockOf(block));
  return Value::Object({{"content", content.EndArray().Finish()}, {"isError", is_error}});
}

std::string AdviceOn(const Outcome& outcome, const McpAdvice& advice) {
  if (outcome.failed() && !outcome.error.resumable) return "\n" + advice.unavailable;
  return HowToGoOn(outcome, advice);
}

}  // namespace

Value ToolsOf(const Conversation& conversation, const McpOffer& offer) {
  const std::string execute =
      "Runs a script that can call many functions in one go. Find them with `search` first" +
      std::string(offer.has_all_functions ? ".\n" : ": there are more than are named here.\n") +
      conversation.runtime().Instructions(conversation.selection()) + kOnImages;
  std::vector<Value> tools{
      ToolOf("search",
             "Gives the TypeScript declarations of the functions that a script for `execute` can "
             "call.",
             "query",
             "A few words on what is to be done, or the name of a function or a namespace"),
      ToolOf("execute", execute, "code", "JavaScript or TypeScript")};
  if (!offer.has_background) {
    tools.push_back(
        ToolOf("resume",
               "Goes on with a run that has paused, once a person has decided. It decides nothing.",
               "runId", "From the result that said that it is paused"));
    return tools;
  }
  const char* run_id = "From the result that said that it is paused or under way";
  tools.push_back(ToolOf("resume",
                         "Waits a while for a run that has paused or is under way, and gives its "
                         "result. It decides nothing.",
                         "runId", run_id));
  tools.push_back(ToolOf("cancel",
                         "Ends a run that has paused or is under way. Without `runId`, ends the "
                         "script that is running in this session. What it has done stays done.",
                         "runId", run_id, /*is_required=*/false));
  return tools;
}

std::string ToolNameOf(const McpCall& call, const McpOffer& offer) {
  std::string tool = TextIn(call.params, "name");
  if (tool == "search" || tool == "execute" || tool == "resume") return tool;
  if (tool == "cancel" && offer.has_background) return tool;
  throw RpcError(mcp::kInvalidParams,
                 std::string("there is no such tool; there are search, execute") +
                     (offer.has_background ? ", resume and cancel" : " and resume"));
}

std::string TextArgument(const Value& arguments, const char* name) {
  if (MemberOf(arguments, name).kind() == Value::Kind::kString) return TextIn(arguments, name);
  throw Error(code::kInvalidArguments, std::string("it takes `") + name + "`, a string");
}

Value TextResult(const std::string& text, bool is_error) {
  return ToolResult({{.text = text}}, is_error);
}

Value ErrorResult(const Error& error) {
  return TextResult(error.code() + ": " + error.what(), true);
}

Value SearchResult(const Conversation& conversation, const Value& arguments,
                   const std::string& unavailable) {
  const std::string found = conversation.runtime().Search(
      TextArgument(arguments, "query"),
      {.limit = 12, .max_chars = 6000, .among = conversation.selection()});
  return TextResult(found + unavailable, false);
}

Value OutcomeResult(const Outcome& outcome, const McpAdvice& advice, const std::string& preface) {
  // A text file stays in the text, where it is shortened like any other string.
  std::vector<ContentBlock> blocks = internal::ContentOf(outcome, {.max_chars = kMcpResultChars},
                                                         std::not_fn(internal::IsTextType));
  blocks.front().text.insert(0, preface);
  if (!outcome.completed()) blocks.front().text += AdviceOn(outcome, advice);
  return ToolResult(blocks, outcome.failed());
}

std::string HowToGoOn(const Outcome& outcome, const McpAdvice& advice) {
  static constexpr size_t kMaxListed = 20;
  std::string text;
  if (!outcome.requests.empty()) {
    text +=
        "\nThis is for the person to decide, not for you. Tell them what waits, and that they "
        "can " +
        advice.means + ":";
  }
  for (const Request& request :
       std::span(outcome.requests).first(std::min(outcome.requests.size(), kMaxListed)))
    text += advice.lines_for(request);
  return text + "\n" + (outcome.requests.empty() ? "To go on" : "After that") +
         ", call `resume` with the runId " + outcome.run_id;
}

bool MayHaveWritten(const Outcome& outcome) {
  return std::ranges::any_of(outcome.calls, [](const CallRecord& call) {
    return call.effect.value_or(Effect::kRead) != Effect::kRead;
  });
}

}  // namespace runsdk::agent
