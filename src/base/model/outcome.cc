// The JSON form of outcomes, requests and events, which all languages share.

#include "runsdk/outcome.h"

#include <utility>

#include "base/model/shapes.h"
#include "runsdk/text.h"

namespace runsdk {
namespace {

template <class T>
void WriteAll(ValueWriter& out, std::string_view key, const std::vector<T>& items) {
  out.Key(key).BeginArray();
  for (const T& item : items) out.Append(item.ToValue());
  out.EndArray();
}

}  // namespace

Decision Request::Approve(std::string by, std::vector<std::string> with_roles) const {
  return {.request_id = id,
          .action = Action::kApprove,
          .by = std::move(by),
          .roles = std::move(with_roles)};
}

Decision Request::Deny(std::string by, std::string why) const {
  return {.request_id = id, .action = Action::kDeny, .by = std::move(by), .reason = std::move(why)};
}

Decision Request::Authenticated(std::string by) const {
  return {.request_id = id, .action = Action::kAuthenticated, .by = std::move(by)};
}

Decision Request::Answer(std::string by, Value answer) const {
  return {
      .request_id = id, .action = Action::kAnswer, .by = std::move(by), .value = std::move(answer)};
}

Decision Request::Retry(std::string by) const {
  return {.request_id = id, .action = Action::kRetry, .by = std::move(by)};
}

Decision Request::Succeeded(std::string by, Value result) const {
  return {.request_id = id,
          .action = Action::kSucceeded,
          .by = std::move(by),
          .value = std::move(result)};
}

Value Request::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("id", id).Member("runId", run_id).Member("kind", kind);
  out.Member("function", function).Member("args", args).Member("arguments", arguments);
  out.Member("summary", summary).Member("reason", reason).Member("rules", rules);
  out.Member("policy", policy).Member("labels", labels).Member("overBudget", over_budget);
  out.Key("approvers").BeginArray();
  for (const Approvers& some : approvers) out.Append(internal::ShapeOf(some));
  out.EndArray().Key("approvals").BeginArray();
  for (const Decision& approval : approvals) out.Append(internal::ShapeOf(approval));
  out.EndArray();
  if (version) out.Member("version", *version);
  if (plan) out.Member("plan", *plan);
  if (!details.is_undefined()) out.Member("details", details);
  if (line > 0) out.Member("line", line);
  out.Member("principal", principal).Member("roles", roles).Member("scope", scope);
  out.Member("createdAt", FormatTime(created_at));
  if (expires_at) out.Member("expiresAt", FormatTime(*expires_at));
  return out.EndObject().Finish();
}

Value CallRecord::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("index", index).Member("function", function).Member("status", status);
  if (effect) out.Member("effect", *effect);
  out.Member("args", args);
  if (line > 0) out.Member("line", line);
  if (error) {
    out.Member("error", Value::Object({{"code", error->code}, {"message", error->message}}));
  }
  return out.EndObject().Finish();
}

Value Outcome::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("status", status).Member("runId", run_id);
  if (!value.is_undefined()) out.Member("value", value);
  if (paused() || !requests.empty()) WriteAll(out, "requests", requests);
  if (wake_at) out.Member("wakeAt", FormatTime(*wake_at));
  if (!continuation.empty()) out.Member("continuation", continuation);
  if (failed()) out.Member("error", internal::ShapeOf(error));
  out.Member("logs", logs);
  WriteAll(out, "calls", calls);
  if (!labels.empty()) out.Member("labels", labels);
  out.Key("usage").BeginObject().Member("cpuMs", usage.cpu_ms).Member("calls", usage.calls);
  out.Member("logBytes", usage.log_bytes).Member("journalBytes", usage.journal_bytes);
  out.Member("pauses", usage.pauses).EndObject();
  return out.EndObject().Finish();
}

std::string Outcome::ToModelText(int64_t max_chars) const {
  return ModelText(ToValue(), max_chars);
}

Value Event::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("number", number).Member("kind", kind).Member("runId", run_id);
  if (kind == Kind::kLog) out.Member("log", log);
  if (kind == Kind::kCall || kind == Kind::kProgress) out.Member("call", call.ToValue());
  if (kind == Kind::kProgress) out.Member("progress", progress);
  if (kind == Kind::kRequest) out.Member("request", request.ToValue());
  return out.EndObject().Finish();
}

}  // namespace runsdk
