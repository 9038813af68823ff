#include "isolate/turn_writer.h"

#include "isolate/protocol.h"

namespace runsdk::internal {
namespace {

// With this much, a script can spare what TypeScript's own compiler takes to look at its mistake.
constexpr int64_t kAmpleCpuMs = 3000;
constexpr int64_t kAmpleMemory = 96 * kMiB;
// The index of a kSetup frame that has only a seed.
constexpr uint32_t kNextRun = 1;

}  // namespace

void AppendSetup(std::string& out, const Header& header, int64_t memory_bytes) {
  AppendFrame(out, {.type = Frame::Type::kConfigure, .number = memory_bytes},
              header.time_zone + "\n" + header.locale);
  AppendFrame(out, {.type = Frame::Type::kSource}, header.source);
  ValueWriter setup;
  setup.BeginObject()
      .Member("functions", header.functions)
      .Member("synchronous", header.synchronous);
  setup.Member("modules", header.modules).Member("seed", header.seed);
  setup.Member("maxDepth", header.limits.value_depth).Member("allowEval", header.allow_eval);
  setup.Member("profile", header.dialect).Member("purpose", header.purpose);
  setup.Member("ample",
               header.limits.cpu_ms >= kAmpleCpuMs && header.limits.memory_bytes >= kAmpleMemory);
  if (header.session) setup.Member("script", header.session->script);
  if (header.earlier) setup.Member("retriedAt", header.earlier->retried_at);
  if (!header.prepared.is_undefined()) setup.Member("prepared", header.prepared);
  if (header.fetches)
    setup.Member("fetches", *header.fetches).Member("laxFetch", header.format == 1);
  if (header.packages) setup.Member("packages", *header.packages);
  if (!header.node_built_ins) setup.Member("withoutNode", true);
  if (header.formula) setup.Member("formula", *header.formula);
  if (header.json_texts) setup.Member("jsonTexts", *header.json_texts);
  if (header.contents) setup.Member("contents", *header.contents);
  if (header.conclusions) setup.Member("conclusions", *header.conclusions);
  if (!header.module_sources.is_undefined()) setup.Member("sources", header.module_sources);
  AppendFrame(out, {.type = Frame::Type::kSetup}, setup.EndObject().Finish().text());
}

void AppendNextRun(std::string& out, const Header& header) {
  AppendFrame(out, {.type = Frame::Type::kSetup, .index = kNextRun}, header.seed);
}

void AppendDelivery(SendQueue& out, const Delivery& delivery, Value payload, bool replayed) {
  if (!delivery.seed.empty()) AppendFrame(out.tail(), {.type = Frame::Type::kSeed}, delivery.seed);
  Frame frame{.index = delivery.call, .number = delivery.time, .replayed = replayed ? 1U : 0U};
  if (delivery.kind == Delivery::Kind::kStart) {
    frame.type = Frame::Type::kStart;
  } else if (delivery.kind == Delivery::Kind::kTimer) {
    frame.type = Frame::Type::kTimer;
  } else if (delivery.error) {
    frame.type = Frame::Type::kError;
    const Failure& error = *delivery.error;
    const Value details = error.details.is_undefined() ? Value::Object() : error.details;
    payload =
        Value::Object({{"code", error.code}, {"message", error.message}, {"details", details}});
  } else if (delivery.more) {
    frame.type = Frame::Type::kBatch;
    payload = Value::Array({payload, *delivery.more, delivery.writes});
  } else {
    frame.type = Frame::Type::kResult;
  }
  out.Add(frame, payload);
}

}  // namespace runsdk::internal
