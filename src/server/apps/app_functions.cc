#include "server/apps/app_functions.h"

#include <algorithm>

#include "base/text/strings.h"
#include "server/apps/descriptions.h"
#include "server/apps/rollback.h"
#include "server/auth/hashes.h"
#include "server/http.h"
#include "server/run_metadata.h"
#include "server/shapes.h"

namespace runsdk::server {
namespace {

struct CreateApp {
  std::string app;
  std::optional<std::string> from;
  std::optional<std::string> owner;
};
RUNSDK_STRUCT(CreateApp, app, from, owner)

struct PushApp {
  std::string app;
  AppFiles files;
  std::optional<std::string> message;
  std::optional<bool> replace;
};
RUNSDK_STRUCT(PushApp, app, files, message, replace)

struct AppAt {
  std::string app;
  std::optional<int64_t> version;
};
RUNSDK_STRUCT(AppAt, app, version)

struct NamedApp {
  std::string app;
};
RUNSDK_STRUCT(NamedApp, app)

// The checked argument of each change: what a policy judges, a person sees, and is then carried
// out.
struct Proposal {
  std::string app;
  std::string message;
  // The authority that the live version lacks.
  std::vector<std::string> wants;
  std::string diff;
  // The id of the app and its live version, if it has one. A change of those asks again.
  std::string base;
  // Those that change, with null for one that goes.
  AppFiles files;
};
RUNSDK_STRUCT(Proposal, app, message, wants, diff, base, files)

std::string BaseOf(const std::optional<App>& live) {
  return live ? live->id + " " + std::to_string(live->version) : "";
}

AppFiles LiveFiles(const StoredApps& apps, const std::optional<App>& live) {
  return live ? apps.FilesOf(*live, live->version) : AppFiles();
}

AppFiles Changed(AppFiles files, const AppFiles& changes) {
  for (const auto& [path, content] : changes) files[path] = content;
  std::erase_if(files, [](const auto& file) { return file.second.kind() <= Value::Kind::kNull; });
  return files;
}

Draft DraftNew(const StoredApps& apps, const User& owner, const CreateApp& params) {
  if (apps.Find(owner, params.app))
    throw ScriptError(kInvalidApp, "there is an app " + Quoted(params.app) + " already");
  if (!params.from && params.owner)
    throw ScriptError(code::kInvalidArguments, "`owner` says whose app `from` is");
  if (!params.from) return {.name = params.app, .files = StarterFiles(), .message = "Start"};
  const std::string author = params.owner.value_or(owner.principal);
  const std::optional<App> source =
      apps.Find({.scope = owner.scope, .principal = author}, *params.from);
  if (!source || (author != owner.principal && source->manifest.shared != true))
    throw ScriptError(code::kNotFound, Quoted(author) + " has no app " + Quoted(*params.from) +
                                           " that you may copy");
  AppFiles files = LiveFiles(apps, source);
  // To share the copy is for its own owner to say.
  if (source->manifest.shared) {
    auto members = ParsePlainJson(BytesOf(files["app.json"])).As<std::map<std::string, Value>>();
    members.erase("shared");
    files["app.json"] = std::string(Value(members).text()) + "\n";
  }
  return {.name = params.app,
          .files = std::move(files),
          .message = "Copy " + source->name + " of " + author,
          .is_stored = true};
}

Draft DraftPush(const StoredApps& apps, const User& owner, const PushApp& params) {
  const std::optional<App> live = apps.Find(owner, params.app);
  return {
      .name = params.app,
      .live = live,
      .files = Changed(params.replace == true ? AppFiles() : LiveFiles(apps, live), params.files),
      .message = params.message.value_or("")};
}

Draft DraftRollback(const StoredApps& apps, const User& owner, const AppAt& params) {
  const App live = apps.Require(owner, params.app);
  const int64_t version = params.version ? *params.version : VersionToGoBackTo(apps, live);
  return {.name = params.app,
          .live = live,
          .files = apps.FilesOf(live, version),
          .message = MessageOfRollback(version),
          .is_stored = true};
}

Value ResultOfChange(const App& app, Findings findings, const std::vector<int64_t>& dropped) {
  auto shape = app.ToValue().As<std::map<std::string, Value>>();
  std::ranges::move(findings.warnings, std::back_inserter(findings.faults));
  shape["warnings"] = findings.faults;
  if (!dropped.empty()) shape["droppedVersions"] = dropped;
  return shape;
}

Verdict JudgeProposal(const Arguments& args) {
  const Value proposal = args.list[0];
  const std::string wants = internal::Join(proposal["wants"].As<std::vector<std::string>>(), "; ");
  if (wants.empty()) return Verdict::Allow();
  return {.kind = Verdict::Kind::kAsk,
          .reason = "this version wants more authority than the app has",
          .summary = "Let the app " + TextIn(proposal, "app") + " " + wants,
          .human_only = true};
}

// Its signature is what a script is told, and what is checked first.
template <class Params>
HostFunction Declared(const FunctionOptions& options) {
  return *FunctionSet()
              .Add("declared", options, [](const Params&) { return Value(); })
              .all()
              .at("declared");
}

Verdict JudgeRemoval(const Arguments& args) {
  return {.kind = Verdict::Kind::kAsk,
          .reason = "this cannot be undone",
          .summary = "Remove the app " + TextIn(args.list[0], "app") +
                     ", with its versions, its data and its runs"};
}

void AddReadFunctions(FunctionSet& functions, const StoredApps& apps) {
  const auto reading = [](const char* description) {
    return FunctionOptions{.description = description, .effect = Effect::kRead};
  };
  functions.Add("apps.list", reading("Your apps: {name, title, version, granted}."),
                [apps](Call& call) { return ShapeOf(apps.List(OwnerOf(call))); });
  functions.Add("apps.shared",
                reading("The apps that others in your scope have shared. To copy one, pass its "
                        "`name` as `from`, and its `owner.principal` as `owner`, to apps.create."),
                [apps](Call& call) { return ShapeOf(apps.SharedWith(OwnerOf(call))); });
  functions.Add("apps.versions", reading("The versions of an app, the newest first."),
                [apps](Call& call, const NamedApp& named) {
                  return ShapeOf(apps.Versions(apps.Require(OwnerOf(call), named.app)));
                });
  functions.Add(
      "apps.read",
      reading("The files of an app, by their paths. By default, those of its live version."),
      [apps](Call& call, const AppAt& at) {
        const App app = apps.Require(OwnerOf(call), at.app);
        return apps.FilesOf(app, at.version.value_or(app.version));
      });
  functions.Add("apps.diff",
                reading("What a version of an app changed, as a patch. By default, the live one."),
                [apps](Call& call, const AppAt& at) {
                  const App app = apps.Require(OwnerOf(call), at.app);
                  return apps.Diff(app, at.version.value_or(app.version));
                });
}

FunctionSet WithSessionAppsLabel(const FunctionSet& functions) {
  FunctionSet labelled;
  for (const auto& [name, function] : functions.all()) {
    HostFunction copy = *function;
    copy.options.labels.emplace_back(kSessionAppsLabel);
    labelled.Add(name, std::move(copy));
  }
  return labelled;
}

}  // namespace

template <class Params>
void AppFunctions::AddChange(FunctionSet& functions, const std::string& name,
                             const std::string& description,
                             Draft (*draft)(const StoredApps&, const User&, const Params&)) {
  HostFunction function = Declared<Params>({.description = description, .approval = JudgeProposal});
  CheckBy<Params>(function, [this, draft](const User& owner, const Params& params) {
    return Propose(draft(apps_, owner, params));
  });
  function.run = [this](Call& call, const Value& args, const Callback<Value>& done) {
    done(Commit(call, args[0]));
  };
  functions.Add(name, std::move(function));
}

template <class Params>
void AppFunctions::CheckBy(HostFunction& function,
                           const std::function<Value(const User&, const Params&)>& propose) {
  function.check_reads_state = true;
  function.check = [this, propose, check = function.check](const CallInfo& call, const Value& args,
                                                           const Callback<Value>& done) {
    check(call, args, [&](Result<Value> checked) {
      const User owner = OwnerOf(call);
      checks_.Submit(
          std::string(Value(owner).text()),
          [propose, owner, params = checked.value()[0].template As<Params>(), done] {
            done(Result<Value>::Of([&] { return Value::Array({propose(owner, params)}); }));
          });
    });
  };
}

Value AppFunctions::Propose(Draft draft) {
  if (draft.message.size() > 500)
    throw ScriptError(kInvalidApp, "a message may have at most 500 bytes");
  CheckFiles(draft.files);
  const Manifest manifest = ManifestOf(draft.files);
  analyzer_.CheckCompiles(draft.files);
  if (FiringsOf({.manifest = manifest}).size() <
      (manifest.schedules ? manifest.schedules->size() : 0))
    throw ScriptError(kInvalidApp, "app.json: one of its schedules would never come");
  if (const Findings findings = reviewer_.Review(draft.files);
      !findings.faults.empty() && !draft.is_stored)
    throw ScriptError(kInvalidApp, internal::Join(findings.faults, "\n"));
  const AppFiles before = LiveFiles(apps_, draft.live);
  Proposal proposal{.app = draft.name,
                    .message = draft.message,
                    .diff = DiffOf(before, draft.files),
                    .base = BaseOf(draft.live)};
  proposal.wants = manifest.WantsBeyond(draft.live ? draft.live->manifest : Manifest());
  for (const auto& [path, content] : before) proposal.files[path] = nullptr;
  for (const auto& [path, content] : draft.files) {
    proposal.files[path] = content;
    if (before.contains(path) && BytesOf(before.at(path)) == BytesOf(content))
      proposal.files.erase(path);
  }
  return proposal;
}

std::vector<Firing> AppFunctions::FiringsOf(const App& app) {
  std::vector<Firing> firings;
  if (!app.manifest.schedules) return firings;
  for (const auto& [name, next] : analyzer_.NextTimes(*app.manifest.schedules, WallTime()))
    firings.push_back({.due_at = next, .app_id = app.id, .version = app.version, .schedule = name});
  return firings;
}

Value AppFunctions::Commit(Call& call, const Value& checked) {
  const auto proposal = checked.As<Proposal>();
  const std::optional<App> live = apps_.Find(OwnerOf(call), proposal.app);
  if (BaseOf(live) == proposal.base) {
    const AppFiles files = Changed(LiveFiles(apps_, live), proposal.files);
    // The proposal has no warnings, because a change in them must not void its approval.
    const Findings findings = reviewer_.Review(files);
    if (live && proposal.files.empty()) return ResultOfChange(*live, findings, {});
    App app = live.value_or(App{.id = RandomHex().substr(0, 32),
                                .owner = OwnerOf(call),
                                .name = proposal.app,
                                .secret = RandomHex()});
    ++app.version;
    app.manifest = ManifestOf(files);
    app.updated_at = WallTime();
    const AppVersion version{.version = app.version,
                             .message = proposal.message,
                             .run_id = call.run_id(),
                             .created_at = app.updated_at};
    if (const auto dropped = apps_.Put(app, files, version, FiringsOf(app)))
      return ResultOfChange(app, findings, *dropped);
  }
  throw ScriptError(code::kFileChanged, "the app " + Quoted(proposal.app) +
                                            " has got another version meanwhile; read it again");
}

FunctionSet AppFunctions::Functions(bool in_session) {
  FunctionSet functions;
  AddReadFunctions(functions, apps_);
  diagnosis_.AddTo(functions);
  AddChange(functions, "apps.create",
            "Makes a small app to start from, or a copy of the code of the app `from`: yours, or "
            "one that its `owner` has shared. To write an app, see apps.push.",
            DraftNew);
  AddChange(functions, "apps.push", kAboutPush, DraftPush);
  AddChange(
      functions, "apps.rollback",
      "Makes the files of an earlier version of an app live again. By default, of the one before.",
      DraftRollback);
  HostFunction removal =
      Declared<NamedApp>({.description = "Removes an app, with its versions and its data.",
                          .effect = Effect::kDestructive,
                          .idempotent = true,
                          .approval = JudgeRemoval});
  // With its id, so that the approval is not for a later app of that name.
  CheckBy<NamedApp>(removal, [this](const User& owner, const NamedApp& named) {
    return Value::Object({{"app", named.app}, {"id", apps_.Require(owner, named.app).id}});
  });
  removal.run = [this](Call&, const Value& args, const Callback<Value>& done) {
    if (const std::optional<App> app = apps_.FindById(TextIn(args[0], "id")))
      removals_.Remove(*app);
    done(Value());
  };
  functions.Add("apps.remove", std::move(removal));
  return in_session ? WithSessionAppsLabel(functions) : functions;
}

}  // namespace runsdk::server
