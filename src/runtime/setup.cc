#include "runtime/setup.h"

#include <algorithm>
#include <map>
#include <utility>

#include "approval/decisions.h"
#include "approval/idle_rules.h"
#include "base/model/arguments.h"
#include "base/model/labels.h"
#include "base/model/limits.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"
#include "checkpoint/continuation.h"
#include "hostfns/importer.h"
#include "hostfns/keywords.h"
#include "hostfns/names.h"
#include "runtime/run_functions.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxLabelBytes = 1024;
constexpr size_t kMaxRoles = 1000;

void CheckGlobals(const Value& globals, const FunctionSet& functions) {
  if (globals.is_undefined()) return;
  if (globals.kind() != Value::Kind::kObject)
    throw Error(code::kInvalidOption, "globals must be an object");
  globals.ForEachMember([&](std::string_view key, const Value&) {
    CheckGlobalName(key);
    if (functions.Occupies(key)) {
      throw Error(code::kInvalidOption,
                  "the global " + std::string(key) + " would hide a host function");
    }
  });
}

template <class T>
void AddTo(std::optional<std::vector<T>>& list, T element) {
  (list ? *list : list.emplace()).push_back(std::move(element));
}

std::optional<Failure> CheckSource(const std::string& source, const ResolvedLimits& limits) {
  if (std::ssize(source) > limits.source_bytes)
    return Exceeded(limits, &ResolvedLimits::source_bytes, "the source");
  const size_t bad = FindInvalidUtf8(source);
  if (bad == std::string::npos) return std::nullopt;
  const auto line =
      1 + std::count(source.begin(), source.begin() + static_cast<ptrdiff_t>(bad), '\n');
  return Failure{.code = code::kSyntaxError,
                 .message = "the source is not UTF-8",
                 .line = static_cast<int>(line)};
}

std::shared_ptr<const FunctionSet> Without(const std::set<std::string>& spaces,
                                           std::shared_ptr<const FunctionSet> functions) {
  if (spaces.empty()) return functions;
  std::vector<std::string> names;
  for (const auto& [name, function] : functions->all()) {
    if (spaces.contains(name.substr(0, name.find('.')))) names.push_back(name);
  }
  return std::make_shared<const FunctionSet>(FunctionSet(*functions).Remove(names));
}

// Makes a header that has only what follows from the functions.
Header ListFunctions(const Services& services, const FunctionSet& functions) {
  Header header;
  std::vector<std::string> names;
  const auto add = [&](const std::string& name, const HostFunction& function) {
    const auto place = static_cast<uint32_t>(names.size());
    if (function.options.synchronous) header.synchronous.push_back(place);
    if (function.standard_fetch) AddTo(header.fetches, place);
    if (function.returns_json_text) AddTo(header.json_texts, place);
    if (function.returns_content) AddTo(header.contents, place);
    if (!function.concludes.empty())
      AddTo(header.conclusions, {.function = place, .notes = function.concludes});
    names.push_back(name);
    if (function.options.secret.empty()) return;
    SecretPlaces& secrets = header.secrets[name];
    secrets = SecretPlacesOf(name, ParameterNames(function), function.options.secret);
    AddNamedPlaces(function, secrets.args);
  };
  for (const auto& [name, function] : functions.all()) add(name, *function);
  if (services.importer) add(kImportFunction, *services.importer);
  header.functions = std::move(names);
  return header;
}

}  // namespace

std::string OneLine(const char* name, std::string text) {
  if (text.size() <= kMaxLabelBytes && IsUtf8(text) &&
      text.find_first_of(std::string("\n\0", 2)) == std::string::npos) {
    return text;
  }
  throw Error(code::kInvalidOption,
              std::string(name) + " must be one line of UTF-8, of at most 1024 bytes");
}

AttemptOptions MakeSetting(std::shared_ptr<const FunctionSet> functions, ResumeOptions options) {
  if (!options.functions.all().empty() || options.allow) {
    auto all = std::make_shared<FunctionSet>(*functions);
    all->Add(options.functions);
    if (options.allow) all->KeepOnly(*options.allow);
    functions = std::move(all);
  }
  return {.functions = std::move(functions),
          .context = std::make_shared<const std::any>(std::move(options.context)),
          .on_event = std::move(options.on_event),
          .stop = std::move(options.stop),
          .on_stop = options.on_stop,
          .require_functions = options.require_functions,
          .allow = std::move(options.allow)};
}

AttemptOptions MakeSetting(std::shared_ptr<const FunctionSet> functions, const Policy& policy,
                           std::string_view source, RunOptions& options) {
  if (!options.functions.all().empty())
    functions = std::make_shared<const FunctionSet>(
        FunctionSet(*functions).Add(std::exchange(options.functions, {})));
  if (const Rulebook* rules = PolicyAccess::Rules(policy)) {
    const RunStart run{.functions = *functions,
                       .source = source,
                       .labels = options.labels,
                       .roles = options.roles};
    functions = Without(CheckForIdleRules(*rules, run), std::move(functions));
  }
  AttemptOptions setting =
      MakeSetting(std::move(functions), {.context = std::move(options.context),
                                         .allow = std::move(options.allow),
                                         .on_event = std::move(options.on_event),
                                         .stop = std::move(options.stop),
                                         .on_stop = options.on_stop});
  setting.retry_of = options.retry_of;
  return setting;
}

void Tell(const std::function<void(const Event&)>& on_event, const Event& event) {
  try {
    on_event(event);
  } catch (...) {  // NOLINT(bugprone-empty-catch): an observer must not change the run.
  }
}

Header NewHeader(const Services& services, const RunOptions& options,
                 const FunctionSet& functions) {
  if (!OneLine("idempotency_key", options.idempotency_key).empty() && !services.has_store()) {
    throw Error(code::kInvalidOption, "an idempotency key needs a runtime with a store");
  }
  if (!OneLine("retry_of", options.retry_of).empty() &&
      (!services.has_store() || !options.session.empty() || options.preview)) {
    throw Error(code::kInvalidOption,
                "a retry needs a runtime with a store, and takes neither `session` nor `preview`");
  }
  if (options.preview && !services.can_pause())
    throw Error(code::kInvalidOption,
                "a preview pauses with its plan, so it needs a runtime with a store or keys");
  Header header =
      services.functions.Listing(functions, [&] { return ListFunctions(services, functions); });
  header.run_id = NewRunId();
  header.application = services.options.application;
  header.scope = OneLine("scope", options.scope);
  header.principal = OneLine("principal", options.principal);
  header.metadata = options.metadata;
  header.seed = ToHex(RandomBytes(48));
  header.started_at = services.Now();
  header.time_zone = OneLine("time_zone", options.time_zone);
  header.locale = OneLine("locale", options.locale);
  header.limits = Resolve(services.limits, options.limits);
  header.allow_eval = services.options.allow_eval;
  header.dialect = services.options.pool.guest_profile;
  header.node_built_ins = true;
  header.preview = options.preview;
  if (options.limits.wall_ms || services.options.limits.wall_ms) header.sets_wall_ms = true;
  if (!options.session.empty())
    header.session = {.name = OneLine("session", options.session),
                      .on_repeat = options.on_repeat,
                      .resets = options.reset_session};
  if (header.session && options.expects_repeats) header.session->expects_repeats = true;
  if (options.check.value_or(false)) header.check = true;
  if (options.roles.size() > kMaxRoles)
    throw Error(code::kInvalidOption, "a run may have at most 1000 roles");
  for (const std::string& role : options.roles) header.roles.push_back(OneLine("a role", role));
  if (options.labels.size() > kMaxRoles)
    throw Error(code::kInvalidOption, "a run may start with at most 1000 labels");
  std::ranges::for_each(options.labels, CheckLabel);
  if (!options.labels.empty()) header.labels = Union(options.labels);
  if (const auto failure = CheckFits(options.metadata, header.limits, "the metadata")) {
    throw Error(code::kInvalidOption, failure->message);
  }
  NoteOfferedModules(services.options, header);
  return header;
}

std::optional<Failure> CheckStart(const Value& input, const Value& globals,
                                  const ResolvedLimits& limits, const FunctionSet& functions) {
  if (auto failure = CheckFits(input, limits, "the input")) return failure;
  if (auto failure = CheckFits(globals, limits, "the object of globals")) return failure;
  CheckGlobals(globals, functions);
  return std::nullopt;
}

void SetScript(Header& header, std::string source, const Value& input, const Value& globals,
               AttemptOptions& setting) {
  if (!setting.start_failure) setting.start_failure = CheckSource(source, header.limits);
  if (!setting.start_failure)
    setting.start_failure = CheckStart(input, globals, header.limits, *setting.functions);
  if (!setting.start_failure) {
    header.source_hash = ToHex(Sha256(source));
    header.source = std::move(source);
    header.input = input;
    header.globals = globals;
  }
}

Journal NewJournal(const Services& services, Header header, std::string source, const Value& input,
                   const Value& globals, AttemptOptions& setting) {
  SetScript(header, std::move(source), input, globals, setting);
  return {std::move(header), services.can_pause()};
}

void CheckResumable(const Ledger& ledger, const std::string& application,
                    const FunctionSet& functions) {
  const Header& header = ledger.header();
  if (header.application != application) {
    throw Error(code::kWrongApplication, "the run belongs to the application \"" +
                                             header.application + "\", and this runtime is \"" +
                                             application + "\"");
  }
  if (ledger.failure()) return;
  const RunFunctions today(ledger, functions);
  for (const uint32_t call : ledger.open_calls()) {
    const CallState& state = ledger.calls()[call];
    // A call without a request or an intent is handled by the attempt, like a call that is yet to
    // be made.
    if (state.requests_made == 0 && state.intents == 0) continue;
    const std::string& name = ledger.FunctionOf(state);
    if (name == kImportFunction || today.Find(name).function) continue;
    throw Error(code::kFunctionMissing,
                "the run has an open call to " + name + "; add that function to resume it");
  }
}

void CheckNamesOneRun(const Checkpoint& checkpoint) {
  if (checkpoint.run_id.empty() == checkpoint.continuation.empty())
    throw Error(code::kInvalidOption, "give either a run's id or a continuation");
}

Held OpenInScope(const Services& services, const std::string& continuation,
                 const std::string& scope) {
  if (services.has_store()) {
    throw Error(code::kInvalidOption,
                "a runtime with a store resumes runs by their id, not by a continuation");
  }
  ScriptChain earlier;
  Journal journal = OpenContinuation(services.keys, continuation, services.Now(), &earlier);
  CheckScope({.scope = scope}, journal.ledger().header().scope);
  return {.journal = std::move(journal), .earlier = std::move(earlier)};
}

Held OpenToResume(const Services& services, const std::string& continuation,
                  const std::string& scope, const std::vector<Decision>& decisions,
                  const FunctionSet& functions) {
  const Millis now = services.Now();
  Held held = OpenInScope(services, continuation, scope);
  const Ledger& ledger = held.journal.ledger();
  CheckResumable(ledger, services.options.application, functions);

  std::map<std::string, RequestStanding> standings;
  const Policy policy = services.policy.Get();
  for (const Decision& made : decisions) {
    Decision decision = WithRoles(made, policy);
    if (decision.grant) throw Error(code::kInvalidDecision, "a grant needs a runtime with a store");
    const auto known = ledger.requests().find(decision.request_id);
    if (known == ledger.requests().end()) {
      throw Error(
          code::kUnknownRequest,
          "there is no request " + Excerpt(decision.request_id, 100) + " in this continuation");
    }
    RequestStanding& standing = standings.insert(*known).first->second;
    decision = WithSecrets(std::move(decision), standing);
    if (!IsNewDecision(standing, decision, ledger.header().limits, now)) continue;
    standing.Add(decision);
    held.inbox.decisions.push_back({.decision = decision, .time = now});
  }
  return held;
}

}  // namespace runsdk::internal
