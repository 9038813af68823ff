#include "bridge/options.h"

#include <algorithm>

#include "bridge/capabilities.h"
#include "runsdk/testing.h"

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

Limits ReadLimits(const Value& object) { return ReadOptions<Limits>(object, "limits"); }

PoolOptions ReadPool(const Value& object) {
  PoolOptions pool;
  Fields(object, "pool").ReadAll(pool).Read("guest_profile", pool.guest_profile).End();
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

GrantTerms ReadGrantTerms(const Value& object) {
  GrantTerms terms;
  Fields fields(object, "a grant");
  terms.args = fields.GetUnlessNull("args");
  fields.ReadAll(terms).End();
  return terms;
}

int64_t RevisionOf(const Value& function) {
  return function["revision"].As<std::optional<int64_t>>().value_or(0);
}

FunctionSet ReadFunction(const Value& object, Steps& steps) {
  if (std::optional<FunctionSet> capability = ReadCapability(object, steps))
    return std::move(*capability);
  const auto name = object["name"].As<std::string>();
  const int64_t revision = RevisionOf(object);
  HostFunction function{.options = {.execution = Execution::kCallback},
                        .run = steps.Runner(revision)};
  bool checks = false;
  size_t max_values = 50'000;
  Fields fields(object, "the function " + name);
  fields.Get("name");
  fields.Get("revision");
  function.options.approval =
      ReadRule(fields.Get("approval"), "approval", steps.Judge(Message::Kind::kApproval, revision));
  if (fields.HasCallback("simulate")) function.options.simulate = steps.Simulate(revision);
  fields.ReadAll(function.options)
      .ReadAll(function)
      .Read("checks", checks)
      .Read("max_values", max_values)
      .End();
  if (checks) function.check = steps.Checker(max_values, revision);
  // What was approved for the function that this one replaces must not count for this one. A count
  // comes out the same in every process that adds the same functions.
  if (revision > 0 && function.options.version.empty())
    function.options.version = "replaced-" + std::to_string(revision);
  return FunctionSet().Add(name, std::move(function));
}

// For the structs that have `functions`. The caller may read more, and must call End.
template <class Options>
Fields ReadWithFunctions(const Value& object, Steps& steps, Options& options) {
  Fields fields(object, "options");
  options.functions = ReadFunctions(fields.Get("functions"), steps);
  fields.ReadAll(options);
  return fields;
}

// Refuses a member that is undefined, null or empty. The exceptions are an empty `scope`, which is
// the default scope, and a missing age, with which less is removed.
void RequireValues(const Value& object, const std::string& what) {
  if (object.kind() != Value::Kind::kObject) return;
  object.ForEachMember([&](std::string_view key, const Value& value) {
    if (key.ends_with("Ms") || key.ends_with("_ms")) return;
    if (value.kind() > Value::Kind::kNull && (value != "" || key == "scope")) return;
    throw Error(code::kInvalidOption, what + ": " + std::string(key) + " is given, but " +
                                          (value == "" ? "is empty" : "has no value") +
                                          ", so nothing was changed");
  });
}

}  // namespace

RuntimeOptions ReadRuntimeOptions(const Value& object, Steps& steps) {
  Fields fields(object, "options");
  RuntimeOptions options{.functions = ReadFunctions(fields.Get("functions"), steps),
                         .policy = ReadPolicy(fields.Get("policy"), steps),
                         .limits = ReadLimits(fields.Get("limits")),
                         .session_limits = ReadOptions<SessionLimits>(fields.Get("session_limits"),
                                                                      "the session limits"),
                         .pool = ReadPool(fields.Get("pool"))};
  ReadEach(fields.Get("keys"), "keys",
           [&](const Value& key) { options.keys.push_back(ReadKey(key)); });
  if (fields.HasCallback("load_module", "the module loader")) options.load_module = steps.Loader();
  if (fields.HasCallback("reviewer", "the reviewer")) options.reviewer = steps.Review();
  std::optional<std::string> config;
  std::optional<int64_t> time;
  fields.ReadAll(options).Read("config", config).Read("clock", time).End();
  if (time) options.clock = ManualClock(Time(std::chrono::milliseconds(*time)));
  std::vector<std::string> problems;
  if (config) options.functions.Add(LoadConfig(*config).Functions(&problems));
  steps.Warn(problems);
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
  Fields fields = ReadWithFunctions(object, steps, options);
  options.limits = ReadLimits(fields.Get("limits"));
  fields.End();
  return options;
}

ResumeOptions ReadResumeOptions(const Value& object, Steps& steps) {
  ResumeOptions options;
  ReadWithFunctions(object, steps, options).End();
  return options;
}

std::pair<ScriptOptions, ResumeOptions> ReadCompileOptions(const Value& object, Steps& steps) {
  Fields fields(object, "options");
  ScriptOptions options{.limits = ReadLimits(fields.Get("limits"))};
  ResumeOptions loading{.functions = ReadFunctions(fields.Get("functions"), steps)};
  // Python needs the time zone to encode the globals, and compiling does not.
  fields.Get("time_zone");
  fields.ReadAll(options).Read("scope", loading.scope).Read("allow", loading.allow).End();
  return {options, std::move(loading)};
}

Selection ReadSelection(const Value& object, Steps& steps) {
  Selection selection;
  ReadWithFunctions(object, steps, selection).End();
  return selection;
}

CheckOptions ReadCheckOptions(const Value& object, Steps& steps) {
  CheckOptions options;
  ReadWithFunctions(object, steps, options).End();
  return options;
}

SearchOptions ReadSearchOptions(const Value& object, Steps& steps) {
  SearchOptions options;
  ReadWithFunctions(object, steps, options.among).ReadAll(options).End();
  return options;
}

FunctionSet ReadFunctions(const Value& list, Steps& steps) {
  FunctionSet functions;
  ReadEach(list, "functions", [&](const Value& one) { functions.Add(ReadFunction(one, steps)); });
  return functions;
}

std::vector<std::string> ReadReplacedNames(const Value& list) {
  std::vector<std::string> names;
  ReadEach(list, "functions", [&](const Value& one) {
    if (RevisionOf(one) > 0) names.push_back(one["name"].As<std::string>());
  });
  return names;
}

AuditOptions ReadAuditOptions(const Value& object) {
  // An empty string usually comes from a variable that is not set. Treating it as absent would skip
  // a check, and report success for something that was not verified.
  for (const char* name : {"store", "file", "key", "head"}) {
    if (object.kind() == Value::Kind::kObject && object[name] == "")
      throw Error(code::kInvalidOption, std::string("options: ") + name + " is empty");
  }
  return ReadOptions<AuditOptions>(object);
}

Erasure ReadErasure(const Value& object) {
  RequireValues(object, "erase");
  return ReadOptions<Erasure>(object, "erase");
}

PruneOptions ReadPruneOptions(const Value& object) {
  RequireValues(object, "options");
  return ReadOptions<PruneOptions>(object);
}

std::optional<Owner> ReadSecretOwner(const Value& object) {
  const std::string what = "the owner of a secret";
  RequireValues(object, what);
  const auto owner = ReadOptions<SecretOwner>(object, what);
  if (owner.scope) return Owner{.scope = owner.scope, .principal = owner.principal};
  if (owner.principal.empty()) return std::nullopt;
  throw Error(code::kInvalidOption,
              what + ": a principal needs a scope; the default scope is the empty string");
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
      fields.Read("action", action).ReadAll(decision).End();
      if (!action) throw Error(code::kInvalidOption, "a decision needs an action");
      decision.action = *action;
    });
  } catch (const Error& error) {
    throw Error(code::kInvalidDecision, error.what());
  }
  return decisions;
}

}  // namespace runsdk::bridge
