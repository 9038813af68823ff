#include "bridge/shapes.h"

#include <utility>

#include "bridge/fields.h"

namespace runsdk::bridge {
namespace {

Value CallThatFailed(const Outcome& outcome) {
  return outcome.error.call ? Value(*outcome.error.call) : Value(nullptr);
}

// Takes the calls out of the outcome, unless they are cheap to convert at once.
SharedCalls TakeCostlyCalls(Outcome& outcome) {
  static constexpr size_t kFewCalls = 32;
  static constexpr size_t kFewBytes = 16 << 10;
  if (outcome.calls.size() <= kFewCalls) {
    size_t bytes = 0;
    for (const CallRecord& call : outcome.calls)
      bytes += call.args.text().size() + call.result.text().size();
    if (bytes <= kFewBytes) return nullptr;
  }
  return std::make_shared<const std::vector<CallRecord>>(std::exchange(outcome.calls, {}));
}

}  // namespace

Message Shape(Outcome outcome) {
  SharedCalls calls = TakeCostlyCalls(outcome);
  return {.head = Value::Array({CallThatFailed(outcome)}),
          .body = outcome.ToValue(),
          .has_records = true,
          .calls = std::move(calls)};
}

Message Shape(RunInfo run) {
  SharedCalls calls = TakeCostlyCalls(run.outcome);
  return {.body = run.ToValue(), .has_records = true, .calls = std::move(calls)};
}

Message Shape(const std::vector<Outcome>& outcomes) {
  ValueWriter head;
  ValueWriter body;
  head.BeginArray();
  body.BeginArray();
  for (const Outcome& outcome : outcomes) {
    head.Append(CallThatFailed(outcome));
    body.Append(outcome.ToValue());
  }
  return {.head = head.EndArray().Finish(), .body = body.EndArray().Finish(), .has_records = true};
}

Message Shape(MappedValues mapped) {
  std::vector<Outcome> outcomes;
  std::vector<size_t> runs;
  // Null is quicker for a binding to read than the tag of undefined.
  const Value none = nullptr;
  for (const size_t index : mapped.skipped) mapped.values[index] = none;
  for (InputError& failed : mapped.errors) {
    mapped.values[failed.index] = none;
    if (!failed.outcome) continue;
    runs.push_back(failed.index);
    outcomes.push_back(*std::exchange(failed.outcome, {}));
  }
  for (PausedInput& paused : std::exchange(mapped.paused, {})) {
    mapped.values[paused.index] = none;
    runs.push_back(paused.index);
    outcomes.push_back(std::move(paused.outcome));
  }
  Message message = Shape(outcomes);
  ValueWriter out;
  out.BeginArray();
  message.body.ForEachElement([&](const Value& outcome) { out.Append(outcome); });
  out.BeginObject().Member("runs", runs).Member("bytesLeft", mapped.bytes_left);
  out.Member("mapped", mapped.ToValue()).EndObject();
  message.body = out.EndArray().Finish();
  return message;
}

Message ShapeOfCalls(const std::vector<CallRecord>& calls, HeldText where) {
  Message message = Shape(calls);
  HoldValues(message, where);
  return message;
}

Value DescribeError(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    const auto* known = dynamic_cast<const Error*>(&error);
    ValueWriter out;
    out.BeginObject().Member("code", known != nullptr ? known->code() : code::kHostError);
    out.Member("message", VisibleText(error.what()));
    if (const auto* placed = dynamic_cast<const CompileError*>(&error)) {
      out.Member("uncompiled", true);
      if (placed->failure().line > 0) out.Member("line", placed->failure().line);
      if (placed->failure().column > 0) out.Member("column", placed->failure().column);
    }
    return out.EndObject().Finish();
  }
}

std::string ModelTextOf(std::string arguments) {
  const Value given = Value::Parse(std::move(arguments));
  int64_t max_chars = kModelTextChars;
  Fields(given[1], "options").Read("max_chars", max_chars).End();
  return ModelText(given[0], max_chars);
}

std::string ModelContentOf(std::string arguments) {
  const Value given = Value::Parse(std::move(arguments));
  ContentLimits limits;
  Fields(given[1], "options").ReadAll(limits).End();
  return std::string(ShapeOfBlocks(ModelContent(given[0], limits)).text());
}

Value ShapeOfBlocks(const std::vector<ContentBlock>& blocks) {
  ValueWriter out;
  out.BeginArray();
  for (const ContentBlock& block : blocks) {
    out.BeginObject().Member("type", block.type);
    if (block.type == ContentBlock::Type::kText) {
      out.Member("text", block.text);
    } else {
      out.Member("data", block.data).Member("mediaType", block.media_type);
    }
    if (!block.name.empty()) out.Member("name", block.name);
    out.EndObject();
  }
  return out.EndArray().Finish();
}

}  // namespace runsdk::bridge
