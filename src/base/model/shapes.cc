#include "base/model/shapes.h"

#include "runsdk/audit.h"
#include "runsdk/authority.h"
#include "runsdk/policy.h"
#include "runsdk/runs.h"
#include "runsdk/stats.h"
#include "runsdk/text.h"

namespace runsdk {
namespace internal {

Value ShapeOf(const Failure& error) {
  ValueWriter out;
  out.BeginObject().Member("code", error.code).Member("message", error.message);
  if (error.line > 0) out.Member("line", error.line);
  if (error.column > 0) out.Member("column", error.column);
  if (!error.stack.empty()) out.Member("stack", error.stack);
  return out.Member("resumable", error.resumable).EndObject().Finish();
}

Value ShapeOf(const Approvers& approvers) {
  return Value::Object(
      {{"roles", approvers.roles}, {"count", approvers.count}, {"notSelf", approvers.not_self}});
}

Value ShapeOf(const Decision& decision) {
  ValueWriter out;
  out.BeginObject().Member("requestId", decision.request_id).Member("action", decision.action);
  out.Member("by", decision.by).Member("roles", decision.roles);
  if (!decision.args.is_undefined()) out.Member("args", decision.args);
  if (const auto& grant = decision.grant) {
    out.Key("grant").BeginObject().Member("maxCalls", grant->max_calls).Member("per", grant->per);
    if (!grant->args.is_undefined()) out.Member("args", grant->args);
    if (grant->expires_in_ms) out.Member("expiresInMs", *grant->expires_in_ms);
    out.EndObject();
  }
  return out.EndObject().Finish();
}

}  // namespace internal

Value Grant::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("id", id).Member("application", application).Member("scope", scope);
  out.Member("principal", principal).Member("function", function);
  if (!run_id.empty()) out.Member("runId", run_id);
  if (!args.is_undefined()) out.Member("args", args);
  out.Member("maxCalls", max_calls).Member("usedCalls", used_calls);
  if (expires_at) out.Member("expiresAt", FormatTime(*expires_at));
  out.Member("requestId", request_id).Member("by", by);
  return out.Member("createdAt", FormatTime(created_at)).EndObject().Finish();
}

Value Revocation::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("id", id);
  if (principal) out.Member("principal", *principal);
  if (scope) out.Member("scope", *scope);
  if (function) out.Member("function", *function);
  out.Member("everything", everything).Member("by", by).Member("reason", reason);
  if (runs) out.Member("runs", *runs);
  return out.Member("createdAt", FormatTime(created_at)).EndObject().Finish();
}

Value AuditReport::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("ok", ok()).Member("receipts", receipts);
  out.Member("head", head).Member("key", key);
  if (problem) out.Member("problem", *problem);
  return out.EndObject().Finish();
}

Value RunInfo::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("runId", run_id).Member("application", application);
  out.Member("scope", scope).Member("principal", principal).Member("roles", roles);
  out.Member("source", source).Member("input", input).Member("metadata", metadata);
  out.Member("startedAt", FormatTime(started_at));
  if (!forked_from.empty()) out.Member("forkedFrom", forked_from);
  return out.Member("outcome", outcome.ToValue()).EndObject().Finish();
}

Value RunSummary::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("runId", run_id).Member("application", application);
  out.Member("scope", scope).Member("state", state).Member("startedAt", FormatTime(started_at));
  if (due_at) out.Member("dueAt", FormatTime(*due_at));
  if (ended_at) out.Member("endedAt", FormatTime(*ended_at));
  if (error) out.Member("error", internal::ShapeOf(*error));
  return out.EndObject().Finish();
}

Value Stats::ToValue() const {
  const auto shape = [](const Latency& latency) {
    return Value::Object({{"count", latency.count},
                          {"sumMs", latency.sum_ms},
                          {"p50Ms", latency.p50_ms},
                          {"p99Ms", latency.p99_ms},
                          {"maxMs", latency.max_ms}});
  };
  return Value::Object({{"runsStarted", runs_started},
                        {"runsCompleted", runs_completed},
                        {"runsFailed", runs_failed},
                        {"pauses", pauses},
                        {"interruptions", interruptions},
                        {"overloads", overloads},
                        {"storeWrites", store_writes},
                        {"storeCommits", store_commits},
                        {"storeFailures", store_failures},
                        {"attempts", attempts},
                        {"queued", queued},
                        {"tasksRunning", tasks_running},
                        {"tasksStandby", tasks_standby},
                        {"tasksParked", tasks_parked},
                        {"attemptLatency", shape(attempt_latency)},
                        {"queueLatency", shape(queue_latency)},
                        {"callLatency", shape(call_latency)},
                        {"appendLatency", shape(append_latency)}});
}

Value ReplayReport::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("runId", run_id).Member("matches", matches());
  out.Member("turns", turns).Member("calls", calls);
  if (error) out.Member("error", internal::ShapeOf(*error));
  return out.EndObject().Finish();
}

Value PolicyCall::ToValue() const {
  return Value::Object({{"function", function},
                        {"arguments", arguments.is_undefined() ? Value::Object() : arguments},
                        {"effect", effect},
                        {"principal", principal},
                        {"roles", roles},
                        {"scope", scope},
                        {"labels", labels}});
}

Value Explanation::ToValue() const {
  return Value::Object(
      {{"verdict", verdict}, {"reason", reason}, {"rules", rules}, {"budgets", budgets}});
}

Value PolicyTest::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("calls", calls).Key("changes").BeginArray();
  for (const Change& change : changes) {
    out.Append(Value::Object({{"receipt", change.receipt},
                              {"runId", change.run_id},
                              {"call", change.call.ToValue()},
                              {"before", change.before},
                              {"after", change.after},
                              {"reason", change.reason}}));
  }
  return out.EndArray().EndObject().Finish();
}

Value PolicyCheck::ToValue() const {
  ValueWriter out;
  out.BeginObject().Member("within", within).Member("reason", reason);
  if (call) out.Member("call", call->ToValue());
  return out.EndObject().Finish();
}

}  // namespace runsdk
