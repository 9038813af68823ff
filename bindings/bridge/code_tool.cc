// The code tool. The bridge keeps no tool between calls: a binding sends the tool's options with
// each call, and among them the labels that the last result gave.

#include <utility>

#include "bridge/bridge.h"
#include "bridge/options.h"
#include "runsdk/agent.h"

namespace runsdk {

RUNSDK_STRUCT(CodeToolOptions, name, max_type_chars, max_files, conversation, history, new_session,
              earlier_runs)
RUNSDK_STRUCT(ChatAnswer, approved, by, reason, cancel)

namespace bridge {
namespace {

// The outcome, so that a binding can treat it as any other, with the rest in the member `tool`.
Message ShapeOfCodeResult(const CodeResult& result, bool show) {
  Message message =
      result.outcome ? Shape(*result.outcome)
                     : Message{.body = Value::Object({{"status", result.status}, {"runId", ""}})};
  ValueWriter out;
  out.BeginObject();
  message.body.ForEachMember(
      [&](std::string_view key, const Value& member) { out.Member(key, member); });
  out.Key("tool").BeginObject().Member("text", result.text).Member("status", result.status);
  out.Member("pause", result.pause).Member("awaitsAnswer", result.awaits_answer);
  out.Member("labels", result.labels).Member("attachments", ShapeOfBlocks(result.attachments));
  if (!result.run_id.empty()) out.Member("runId", result.run_id);
  if (!result.resume.empty()) out.Member("resume", result.resume);
  if (!result.mistake.empty()) out.Member("mistake", result.mistake);
  if (show) out.Member("prompt", result.Prompt()).Member("requestsJson", result.RequestsJson());
  message.body = out.EndObject().EndObject().Finish();
  return message;
}

}  // namespace

// Takes [tool options, selection].
Value Bridge::DescribeCodeTool(Bridge& self, const Value& given) {
  const Selection selection = ReadSelection(given[1], self.steps_);
  const CodeTool tool(self.runtime_,
                      {.functions = selection.functions,
                       .allow = selection.allow,
                       .session = selection.in_session ? "any" : ""},
                      ReadOptions<CodeToolOptions>(given[0]));
  return Value::Object({{"name", tool.name()},
                        {"description", tool.description()},
                        {"inputSchema", CodeTool::input_schema()}});
}

// Takes [input, tool options, call options, run options].
void Bridge::CallCodeTool(const Operation& operation) {
  const std::vector<Value>& given = operation.given;
  CodeCallOptions options;
  bool inspect = false;
  bool show = false;
  Fields fields(given[2], "options");
  if (const Value answer = fields.GetUnlessNull("answer"); !answer.is_undefined())
    options.answer = ReadOptions<ChatAnswer>(answer, "the answer");
  if (const Value decisions = fields.GetUnlessNull("decisions"); !decisions.is_undefined())
    options.decisions = ReadDecisions(decisions);
  fields.Read("idempotency_key", options.idempotency_key)
      .Read("inspect", inspect)
      .Read("show", show)
      .End();

  CodeTool tool(runtime_, ForAttempt(operation, ReadRunOptions(given.at(3), steps_)),
                ReadOptions<CodeToolOptions>(given[1]));
  const auto done = [this, number = operation.number, show](Result<CodeResult> result) {
    Finish(number, Result<Message>::Of([&] { return ShapeOfCodeResult(result.value(), show); }));
  };
  if (inspect) return tool.Inspect(given[0], options.idempotency_key, done);
  tool.Call(given[0], std::move(options), done);
}

}  // namespace bridge
}  // namespace runsdk
