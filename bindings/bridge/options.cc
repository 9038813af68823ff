#include "bridge/options.h"

#include <algorithm>
#include <tuple>

#include "bridge/capabilities.h"

namespace runsdk::bridge {
namespace {

template <class ReadOne>
void ReadEach(const Value& list, const std::string& what, const ReadOne& read) {
  if (list.kind() <= Value::Kind::kNull) return;
  if (list.kind() != Value::Kind::kArray) {
    throw Error(code::kInvalidOption, what + ": " + ValueMismatch::Expected("a list", list).what());
  }
  list.ForEachElement(read);
}

Limits ReadLimits(const Value& object) {
  Limits limits;
  Fields fields(object, "limits");
  std::apply([&](auto... field) { (fields.Read(field.name, limits.*field.pointer), ...); },
             RunsdkFields(&limits));
  fields.End();
  return limits;
}

PoolOptions ReadPool(const Value& object) {
  PoolOptions pool;
  Fields(object, "pool")
      .Read("standby_tasks", pool.standby_tasks)
      .Read("max_running", pool.max_running)
      .Read("max_queued", pool.max_queued)
      .Read("max_parked", pool.max_parked)
      .Read("max_parked_bytes", pool.max_parked_bytes)
      .Read("park_ms", pool.park_ms)
      .Read("tasks_per_zygote", pool.tasks_per_zygote)
      .Read("worker_path", pool.worker_path)
      .Read("hardened", pool.hardened)
      .Read("guest_profile", pool.guest_profile)
      .Read("unsafe_allow_no_seccomp", pool.unsafe_allow_no_seccomp)
      .End();
  return pool;
}

Key ReadKey(const Value& given) {
  if (given.kind() == Value::Kind::kString) return Key::FromHex(given.As<std::string>());
  Key key;
  const Bytes bytes = given.kind() == Value::Kind::kBytes ? given.As<Bytes>() : Bytes();
  if (bytes.size() != key.bytes.size())
    throw Error(code::kInvalidOption, "a key is 32 bytes, or 64 hexadecimal digits");
  std::ranges::copy(bytes, key.bytes.begin());
  return key;
}

// "callback" stands for a rule in the binding's language.
Rule ReadRule(const Value& given, const char* what, Rule in_binding) {
  if (given == "callback") return in_binding;
  if (given.kind() <= Value::Kind::kNull) return {};
  if (given.kind() == Value::Kind::kBoolean) return given.As<bool>();
  throw Error(code::kInvalidOption, std::string(what) + " must be a boolean or a function");
}

bool IsCallback(const Value& given, const std::string& what) {
  if (given == "callback" || given.kind() <= Value::Kind::kNull) return given == "callback";
  throw Error(code::kInvalidOption, what + " must be a function");
}

GrantTerms ReadGrantTerms(const Value& object) {
  GrantTerms terms;
  Fields fields(object, "a grant");
  terms.args = fields.GetUnlessNull("args");
  fields.Read("max_calls", terms.max_calls)
      .Read("expires_in_ms", terms.expires_in_ms)
      .Read("per", terms.per)
      .End();
  return terms;
}

FunctionSet ReadFunction(const Value& object, Steps& steps) {
  if (std::optional<FunctionSet> capability = ReadCapability(object, steps))
    return std::move(*capability);
  const auto name = object["name"].As<std::string>();
  HostFunction function{.options = {.execution = Execution::kCallback}, .run = steps.Runner()};
  bool checks = false;
  size_t max_values = 50'000;
  Fields fields(object, "the function " + name);
  fields.Get("name");
  function.options.approval =
      ReadRule(fields.Get("approval"), "approval", steps.Judge(Message::Kind::kApproval));
  if (IsCallback(fields.Get("simulate"), "simulate")) function.options.simulate = steps.Simulate();
  fields.Read("description", function.options.description)
      .Read("effect", function.options.effect)
      .Read("idempotent", function.options.idempotent)
      .Read("labels", function.options.labels)
      .Read("version", function.options.version)
      .Read("group", function.options.group)
      .Read("synchronous", function.options.synchronous)
      .Read("parameters", function.options.parameters)
      .Read("anonymous_parameters", function.anonymous_parameters)
      .Read("timeout_ms", function.options.timeout_ms)
      .Read("unknown_keys", function.options.unknown_keys)
      .Read("secret", function.options.secret)
      .Read("parameters_schema", function.parameters_schema)
      .Read("result_schema", function.result_schema)
      .Read("checks", checks)
      .Read("max_values", max_values)
      .End();
  if (checks) function.check = steps.Checker(max_values);
  return FunctionSet().Add(name, std::move(function));
}

// What a run and a resume have in common.
template <class Options>
Fields ReadAttempt(const Value& object, Steps& steps, Options& options) {
  Fields fields(object, "options");
  options.functions = ReadFunctions(fields.Get("functions"), steps);
  fields.Read("scope", options.scope).Read("allow", options.allow).Read("on_stop", options.on_stop);
  return fields;
}

Fields ReadSelectionInto(const Value& object, Steps& steps, Selection& selection) {
  Fields fields(object, "options");
  selection.functions = ReadFunctions(fields.Get("functions"), steps);
  fields.Read("allow", selection.allow);
  return fields;
}

}  // namespace

RuntimeOptions ReadRuntimeOptions(const Value& object, Steps& steps) {
  Fields fields(object, "options");
  RuntimeOptions options{.functions = ReadFunctions(fields.Get("functions"), steps),
                         .policy = ReadPolicy(fields.Get("policy"), steps),
                         .limits = ReadLimits(fields.Get("limits")),
                         .pool = ReadPool(fields.Get("pool"))};
  ReadEach(fields.Get("keys"), "keys",
           [&](const Value& key) { options.keys.push_back(ReadKey(key)); });
  if (IsCallback(fields.Get("load_module"), "the module loader"))
    options.load_module = steps.Loader();
  if (IsCallback(fields.Get("reviewer"), "the reviewer")) options.reviewer = steps.Review();
  std::optional<std::string> config;
  fields.Read("store", options.store)
      .Read("config", config)
      .Read("migrate", options.migrate)
      .Read("modules", options.modules)
      .Read("allow_eval", options.allow_eval)
      .Read("reviewer_timeout_ms", options.reviewer_timeout_ms)
      .Read("lease_ms", options.lease_ms)
      .Read("max_attempts", options.max_attempts)
      .Read("retention_ms", options.retention_ms)
      .Read("application", options.application)
      .Read("pause_after_ms", options.pause_after_ms)
      .Read("grace_ms", options.grace_ms)
      .Read("continuation_ttl_ms", options.continuation_ttl_ms)
      .Read("max_threads", options.max_threads)
      .End();
  if (config) options.functions.Add(LoadConfig(*config).Functions());
  return options;
}

Policy ReadPolicy(const Value& given, Steps& steps) {
  if (given.kind() != Value::Kind::kObject)
    return ReadRule(given, "policy", steps.Judge(Message::Kind::kPolicy));
  const Value file = given["file"];
  return file.is_undefined() ? Policy::FromData(given["data"])
                             : Policy::Load(file.As<std::string>());
}

RunOptions ReadRunOptions(const Value& object, Steps& steps) {
  RunOptions options;
  Fields fields = ReadAttempt(object, steps, options);
  options.limits = ReadLimits(fields.Get("limits"));
  fields.Read("input", options.input)
      .Read("globals", options.globals)
      .Read("principal", options.principal)
      .Read("roles", options.roles)
      .Read("labels", options.labels)
      .Read("preview", options.preview)
      .Read("metadata", options.metadata)
      .Read("idempotency_key", options.idempotency_key)
      .Read("time_zone", options.time_zone)
      .Read("locale", options.locale)
      .End();
  return options;
}

ResumeOptions ReadResumeOptions(const Value& object, Steps& steps) {
  ResumeOptions options;
  ReadAttempt(object, steps, options).Read("require_functions", options.require_functions).End();
  return options;
}

std::pair<ScriptOptions, ResumeOptions> ReadCompileOptions(const Value& object) {
  Fields fields(object, "options");
  ScriptOptions options{.limits = ReadLimits(fields.Get("limits"))};
  ResumeOptions loading;
  // Nothing is called while it compiles.
  fields.Get("functions");
  fields.Read("input_as_globals", options.input_as_globals)
      .Read("reuse", options.reuse)
      .Read("scope", loading.scope)
      .End();
  return {options, std::move(loading)};
}

Selection ReadSelection(const Value& object, Steps& steps) {
  Selection selection;
  ReadSelectionInto(object, steps, selection).End();
  return selection;
}

SearchOptions ReadSearchOptions(const Value& object, Steps& steps) {
  SearchOptions options;
  ReadSelectionInto(object, steps, options.among)
      .Read("limit", options.limit)
      .Read("max_chars", options.max_chars)
      .End();
  return options;
}

FunctionSet ReadFunctions(const Value& list, Steps& steps) {
  FunctionSet functions;
  ReadEach(list, "functions", [&](const Value& one) { functions.Add(ReadFunction(one, steps)); });
  return functions;
}

Checkpoint ReadCheckpoint(const Value& object) {
  Checkpoint checkpoint;
  Fields(object, "the run to resume")
      .Read("run_id", checkpoint.run_id)
      .Read("continuation", checkpoint.continuation)
      .End();
  return checkpoint;
}

std::vector<Decision> ReadDecisions(const Value& list) {
  std::vector<Decision> decisions;
  try {
    ReadEach(list, "decisions", [&](const Value& object) {
      Decision& decision = decisions.emplace_back();
      std::optional<Action> action;
      Fields fields(object, "a decision");
      decision.args = fields.GetUnlessNull("args");
      if (const Value grant = fields.GetUnlessNull("grant"); !grant.is_undefined())
        decision.grant = ReadGrantTerms(grant);
      fields.Read("request_id", decision.request_id)
          .Read("action", action)
          .Read("by", decision.by)
          .Read("roles", decision.roles)
          .Read("value", decision.value)
          .Read("reason", decision.reason)
          .End();
      if (!action) throw Error(code::kInvalidOption, "a decision needs an action");
      decision.action = *action;
    });
  } catch (const Error& error) {
    throw Error(code::kInvalidDecision, error.what());
  }
  return decisions;
}

}  // namespace runsdk::bridge
