#include "server/apps/module_review.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text/name_pattern.h"
#include "base/text/strings.h"
#include "server/apps/storage.h"
#include "server/http.h"

namespace runsdk::server {
namespace {

// What a script throws if it has loaded and exports a `fetch`, but its input is not a request.
constexpr std::string_view kWantsRequest = "The input of a script that exports fetch is";
constexpr int64_t kTrialWallMs = 15'000;

bool HasText(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Returns the global through which a script reaches the function.
std::string GlobalOfFunction(const std::string& name) {
  std::string global = name.substr(0, name.find('.'));
  std::ranges::replace(global, '-', '_');
  return global;
}

// The answers have the usual shape, so that most modules get to their end.
Value StandInAnswer(const std::string& name) {
  Value row = Value::Object({});
  Value rows = Value::Array({row});
  if (name == "kv.list") return Value::Array({});
  if (name == "db.get") return row;
  if (name == "db.query" || name == "db.all") return rows;
  if (name == "db.run" || name == "db.exec")
    return Value::Object({{"changes", 1}, {"lastInsertRowid", 1}, {"rows", rows}});
  return {};
}

HostFunction StandIn(const std::string& name, const HostFunction& like = {}) {
  return {.options = {.effect = Effect::kRead, .parameters = like.options.parameters},
          .parameters_schema = like.parameters_schema,
          .result_schema = like.result_schema,
          .run = [name](Call&, const Value&,
                        const Callback<Value>& done) { done(StandInAnswer(name)); },
          .standard_fetch = name == "fetch"};
}

// Whether the real function could have sent the module another way than its stand-in did.
bool MayHaveMisled(const CallRecord& call) {
  static constexpr std::array kPlainWrites{"kv.set", "kv.delete", "db.exec", "db.run"};
  static constexpr std::array kWordsThatGiveRows{"returning", "select", "pragma"};
  if (call.function == "import") return false;
  if (std::ranges::count(kPlainWrites, call.function) == 0) return true;
  const std::string args = LowerCase(std::string(call.args.text()));
  return call.function.starts_with("db.") &&
         std::ranges::any_of(kWordsThatGiveRows,
                             [&](const char* word) { return HasText(args, word); });
}

// Returns the dotted name that starts at a position, if the code calls it there.
std::string CalleeAt(std::string_view source, const Problem& problem) {
  const std::vector<std::string_view> lines = internal::Split(source, '\n');
  if (problem.line < 1 || problem.line > std::ssize(lines)) return "";
  const std::string_view line = lines[static_cast<size_t>(problem.line - 1)];
  // Columns count UTF-16 units, so the name starts at this byte or later.
  const size_t start = line.find(problem.message.substr(0, problem.message.find(' ')),
                                 static_cast<size_t>(std::max(problem.column, 1) - 1));
  const size_t end = line.find_first_not_of(
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$.", start);
  if (end == std::string_view::npos || line[end] != '(') return "";
  return std::string(line.substr(start, end - start));
}

class ModuleReview {
 public:
  ModuleReview(Runtime& sandbox, const AppFiles& files, const std::optional<ServerOffer>& offer,
               Findings& findings)
      : sandbox_(sandbox),
        files_(files),
        offer_(offer),
        findings_(findings),
        entry_(ServerPathOf(files)) {
    AddStandIns();
  }

  void Run() {
    const Outcome trial =
        sandbox_
            .Run(SourceOf(entry_), {.globals = Globals(),
                                    .context = std::make_shared<const AppFiles>(files_),
                                    .functions = stand_ins_,
                                    .limits = {.wall_ms = kTrialWallMs}})
            .get();
    for (const CallRecord& call : trial.calls) {
      if (call.function != "import" || call.args[0].kind() != Value::Kind::kString) continue;
      const std::string path = ModulePathOf(files_, call.args[0].As<std::string>());
      if (!path.empty() && path != entry_ && !path.ends_with(".json")) imported_.insert(path);
    }
    const size_t faults = findings_.faults.size();
    CheckCalls(entry_);
    for (const std::string& path : imported_) CheckCalls(path);
    // The trial would only repeat such a fault, in less helpful words.
    if (findings_.faults.size() == faults) JudgeTrial(trial);
  }

 private:
  std::string SourceOf(const std::string& path) const { return BytesOf(files_.at(path)); }

  void AddStandIns() {
    const FunctionSet storage = StorageOfApps();
    for (const auto& [name, function] : storage.all())
      stand_ins_.Add(name, StandIn(name, *function));
    const Manifest manifest = ManifestOf(files_);
    if (manifest.http && !manifest.http->empty()) stand_ins_.Add("fetch", StandIn("fetch"));
    // Without an offer, the server is taken to have what the app asks for.
    for (const std::string& pattern : manifest.functions.value_or(std::vector<std::string>())) {
      if (!offer_ && pattern == "*") may_have_anything_ = true;
      for (const std::string& name : offer_ ? offer_->functions : std::vector{pattern}) {
        if (name == "fetch" || name == "*" || storage.Occupies(GlobalOfFunction(name))) continue;
        if (PatternsOverlap(pattern, name)) AddStandIn(name);
      }
    }
    std::vector<std::string> shadowed;
    for (const auto& [name, function] : stand_ins_.all()) {
      if (open_.contains(GlobalOfFunction(name))) shadowed.push_back(name);
    }
    stand_ins_.Remove(shadowed);
  }

  void AddStandIn(const std::string& name) {
    if (stand_ins_.all().contains(name)) return;
    try {
      stand_ins_.Add(name, StandIn(name));
    } catch (const Error&) {
      // It is a pattern, or it collides with a function of another server.
      open_.insert(GlobalOfFunction(name));
    }
  }

  Value Globals() const {
    std::map<std::string, Value> globals;
    for (const std::string& name : open_) globals[name] = Value::Object({});
    return globals;
  }

  bool ServerHasGlobal(const std::string& global) const {
    return offer_ && std::ranges::count(offer_->functions, global, GlobalOfFunction) > 0;
  }

  // Whether another file has the name, and so may make it a global.
  bool IsNamedElsewhere(const std::string& name, const std::string& path) const {
    return std::ranges::any_of(imported_, [&](const std::string& other) {
      return other != path && HasText(SourceOf(other), name);
    });
  }

  std::string AdviceOnGrant(const std::string& callee) const {
    if (callee == "fetch") return "To use it, list the URLs in `http` of app.json.";
    return "To use it, add " + Quoted(callee) + " to `functions` in app.json.";
  }

  void CheckCalls(const std::string& path) {
    const std::string source = SourceOf(path);
    const CheckReport report =
        sandbox_.Check(source, {.functions = stand_ins_, .globals = Globals()}).get();
    for (const Problem& problem : report.problems) {
      const std::string place = path + ":" + std::to_string(problem.line) + ": ";
      const std::string subject = problem.message.substr(0, problem.message.find(' '));
      if (problem.message.starts_with(subject + " does not exist")) {
        const bool is_withheld = offer_ && std::ranges::count(offer_->functions, subject) > 0 &&
                                 !StorageOfApps().Occupies(GlobalOfFunction(subject));
        if (is_withheld) {
          findings_.faults.push_back(place + "the app may not call " + subject + ". " +
                                     AdviceOnGrant(subject));
        } else {
          findings_.faults.push_back(place + problem.message);
        }
      } else if (problem.message.starts_with(subject + " is not defined")) {
        JudgeUnknownName(path, subject, CalleeAt(source, problem), place, problem.message);
      } else {
        findings_.warnings.push_back(place + problem.message);
      }
    }
  }

  // An imported file may be a library, or be shared with the pages. So its code for other
  // environments, which the server module never reaches, is no fault.
  void JudgeUnknownName(const std::string& path, const std::string& name, const std::string& callee,
                        const std::string& place, const std::string& message) {
    const bool is_withheld = name == "fetch" || ServerHasGlobal(name);
    if (may_have_anything_ && !is_withheld) return;
    if (!is_withheld && (path != entry_ || IsNamedElsewhere(name, path))) return;
    const bool is_certain = !callee.empty() && (path == entry_ || name != "fetch");
    std::string text = message;
    if (is_withheld && !callee.empty())
      text = "the app may not call " + callee + ". " + AdviceOnGrant(callee);
    if (!offer_ && !is_withheld && !callee.empty())
      text += " If " + callee + " is a host function, add it to `functions` in app.json.";
    (is_certain ? findings_.faults : findings_.warnings).push_back(place + text);
  }

  // The innermost frame that is in a file of the app.
  std::string PlaceOfFailure(const Failure& failure) const {
    for (std::string_view frame : internal::Split(failure.stack, '\n')) {
      if (!frame.starts_with("    at ")) continue;
      frame.remove_prefix(frame.ends_with(')') ? frame.rfind('(') + 1 : 7);
      const std::vector<std::string_view> parts = internal::Split(frame, ':');
      if (parts.size() != 3) continue;
      const std::string path =
          parts[0] == "script" ? entry_ : ModulePathOf(files_, std::string(parts[0]));
      if (!path.empty()) return path + ":" + std::string(parts[1]) + ": ";
    }
    return entry_ + (failure.line > 0 ? ":" + std::to_string(failure.line) : "") + ": ";
  }

  bool MentionsOpenNamespace() const {
    return std::ranges::any_of(open_, [&](const std::string& name) {
      return HasText(SourceOf(entry_), name + ".") || IsNamedElsewhere(name + ".", entry_);
    });
  }

  // A run calls a default export that is a function, which then fails for want of a request.
  bool LacksFetch(const Outcome& trial) const {
    static constexpr std::array kFunctions{"\nexport default function", "\nexport default class",
                                           "\nexport default async "};
    const auto is_exported = [source = "\n" + SourceOf(entry_)](const char* start) {
      return HasText(source, start);
    };
    const bool names_fetch = HasText(SourceOf(entry_), "fetch") || !imported_.empty();
    return trial.completed() || (!names_fetch && HasText(SourceOf(entry_), "export default")) ||
           (trial.error.code == code::kNotSerializable &&
            trial.error.message.starts_with("result")) ||
           std::ranges::any_of(kFunctions, is_exported);
  }

  void JudgeTrial(const Outcome& trial) {
    const Failure& failure = trial.error;
    if (HasText(failure.message, kWantsRequest)) return;
    if (LacksFetch(trial)) {
      const std::string source = SourceOf(entry_);
      const char* start = HasText(source, "export default") ? "export default" : "module.exports";
      findings_.faults.push_back(PlaceOfText(entry_, source, start) +
                                 "the default export has no `fetch`. Write `export default { async "
                                 "fetch(request) { ... } }`.");
      return;
    }
    const std::string text =
        PlaceOfFailure(failure) + "the server module fails while it loads: " + failure.message;
    const bool is_unknown_name = failure.message.starts_with("ReferenceError");
    if (is_unknown_name ? may_have_anything_ : std::ranges::any_of(trial.calls, MayHaveMisled))
      return;
    if (failure.message.starts_with("TypeError") && MentionsOpenNamespace()) return;
    // That is how the message ends for a name that could be a package's.
    const bool may_be_package =
        (!offer_ || offer_->has_packages) && failure.message.ends_with("are built in.");
    const bool is_modules_fault = failure.code == code::kScriptError ||
                                  failure.code == code::kStalled || failure.code == code::kCpuLimit;
    (is_modules_fault && !may_be_package ? findings_.faults : findings_.warnings).push_back(text);
  }

  Runtime& sandbox_;
  const AppFiles& files_;
  const std::optional<ServerOffer>& offer_;
  Findings& findings_;
  const std::string entry_;
  FunctionSet stand_ins_;
  // The globals that the app will have, but whose functions are not known.
  std::set<std::string> open_;
  // Whether not even the app's globals are known.
  bool may_have_anything_ = false;
  // The files that the server module imports, directly or not.
  std::set<std::string> imported_;
};

}  // namespace

bool PatternsOverlap(std::string_view one, std::string_view other) {
  return internal::Selects(one, other) || internal::Selects(other, one);
}

std::string PlaceOfText(const std::string& path, std::string_view text, std::string_view part) {
  const size_t at = text.find(part);
  if (at == std::string_view::npos) return path + ": ";
  return path + ":" + std::to_string(std::ranges::count(text.substr(0, at), '\n') + 1) + ": ";
}

void ReviewServerModule(Runtime& sandbox, const AppFiles& files,
                        const std::optional<ServerOffer>& offer, Findings& findings) {
  if (!ServerPathOf(files).empty()) ModuleReview(sandbox, files, offer, findings).Run();
}

}  // namespace runsdk::server
