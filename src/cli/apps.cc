#include <algorithm>
#include <filesystem>

#include "cli/app_folder.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "server/apps/app_functions.h"
#include "server/run_metadata.h"
#include "server/server.h"
#include "server/shapes.h"

namespace runsdk::cli {
namespace {

using server::App;
using server::AppFiles;

server::User OwnerIn(const Flags& flags) {
  return {.scope = flags.scope.value_or(""), .principal = flags.principal.value_or(UserName())};
}

void RequireNoFolder(const std::string& name) {
  server::CheckName(name);
  if (std::filesystem::exists(std::filesystem::symlink_status(name)))
    throw Error(code::kInvalidOption, "there is a " + name + " in this folder already");
}

// The folder's owner stands in for the flags that are not given.
Flags WithOwnerOf(const AppFolder& folder, Flags flags) {
  if (const std::optional<server::User> owner = folder.owner()) {
    flags.principal = flags.principal.value_or(owner->principal);
    flags.scope = flags.scope.value_or(owner->scope);
  }
  return flags;
}

std::string OwnerText(const server::User& owner) {
  return OneLine(owner.principal + (owner.scope.empty() ? "" : " in " + owner.scope));
}

// Quotes a word only if a shell needs that.
std::string WordOfHint(const std::string& word) {
  static constexpr char kPlain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./@:";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  return ShellWord(word);
}

// Returns a command that reaches the same store, and the apps of `owner`. A command that finds its
// owner in a folder needs none.
std::string AppCommand(const Flags& flags, const std::string& words,
                       const std::optional<server::User>& owner = {}) {
  std::string command = "runsdk app " + words;
  if (owner) command += " --principal " + WordOfHint(owner->principal);
  if (owner && !owner->scope.empty()) command += " --scope " + WordOfHint(owner->scope);
  // The address of a database may hold its password.
  if (!flags.store.empty() && flags.store.find("://") == std::string::npos)
    command += " --store " + WordOfHint(StorePath(flags));
  if (!flags.keys.empty()) command += " --keys " + WordOfHint(flags.keys);
  return OneLine(command);
}

// Returns the folder of the app's name, which is the current folder if that is the app's.
AppFolder FolderToPullInto(const std::string& name) {
  server::CheckName(name);
  const bool is_inside =
      AppFolder(".").has_notes() && std::filesystem::current_path().filename() == name;
  return AppFolder(is_inside ? "." : name);
}

// A folder whose notes name no owner has come from some app. It must not become a new app of the
// default owner by mistake.
void RequireNoOtherOwner(const Flags& flags, const server::StoredApps& apps,
                         const AppFolder& folder, const std::string& name) {
  std::string commands;
  for (const App& app : apps.ListAll()) {
    if (app.name != name) continue;
    commands += "\n  " + AppCommand(flags, "push " + WordOfHint(folder.path()), app.owner);
  }
  if (commands.empty()) return;
  throw Error(code::kInvalidOption, "this folder does not say whose app it is, and " +
                                        OwnerText(OwnerIn(flags)) + " has no app " + name +
                                        ". Name the owner once, as in:" + commands);
}

void WriteFolder(const Flags& flags, const server::StoredApps& apps, const AppFolder& folder) {
  const App app = apps.Require(OwnerIn(flags), flags.app.value());
  const std::string place = folder.path();
  const AppFiles files = apps.FilesOf(app, flags.version.value_or(app.version));
  if (std::filesystem::exists(place) && !flags.force) {
    const std::string local = FingerprintOf(folder.Read());
    const auto is_local = [&](const server::AppVersion& one) {
      return FingerprintOf(apps.FilesOf(app, one.version)) == local;
    };
    if (std::ranges::none_of(apps.Versions(app), is_local))
      throw Error(
          code::kInvalidOption,
          "the folder " + app.name +
              " has changes that are in no version; move it away, or drop them with --force");
  }
  folder.Write(files);
  folder.Note(app.owner, {apps.FilesOf(app, app.version)});
  if (!flags.json)
    Print("Its files are in " + place + "/. After a change: " + AppCommand(flags, "push " + place) +
          "\n");
}

void TellOfChange(const Flags& flags, const Outcome& outcome) {
  if (flags.json) {
    PrintJson(server::ShapeOf(outcome));
  } else if (outcome.failed()) {
    PrintToStderr(outcome.error.code + ": " + outcome.error.message + "\n");
  } else if (outcome.paused()) {
    Print(OneLine(outcome.requests.at(0).summary) + "?\nThat waits in the inbox, as " +
          outcome.requests[0].id + ". With --yes it would not ask.\n");
  } else if (outcome.value.is_undefined()) {
    Print("Removed.\n");
  } else {
    const std::string name = TextIn(outcome.value, "name");
    Print("Version " + std::string(outcome.value["version"].text()) + " of " + name + " is live" +
          (flags.principal || flags.scope ? " for " + OwnerText(OwnerIn(flags)) : "") +
          ", at /apps/" + name + " of `runsdk serve`.\n");
    for (const std::string& warning : outcome.value["warnings"].As<std::vector<std::string>>())
      PrintToStderr("Warning: " + OneLine(warning) + "\n");
    if (const Value dropped = outcome.value["droppedVersions"]; !dropped.is_undefined()) {
      for (const int64_t version : dropped.As<std::vector<int64_t>>())
        Print("Version " + std::to_string(version) + " was dropped to make room.\n");
    }
  }
}

// The run is the server's, so that one can go on with it after a decision in the inbox.
ExitStatus ChangeApp(const Flags& flags, const std::string& function, const Value& wish) {
  Runtime runtime(server::ForServer(OptionsFor(flags)));
  server::AppFunctions app_functions(runtime);
  const auto [scope, principal] = OwnerIn(flags);
  const Listing listing{.name = "app", .source = "return apps." + function + "(input);"};
  Outcome outcome = runtime
                        .Run(listing.source, {.input = wish,
                                              .principal = principal,
                                              .scope = scope,
                                              .metadata = server::RunMetadata(),
                                              .functions = app_functions.Functions()})
                        .get();
  if (outcome.paused()) {
    const std::vector<Decision> decisions =
        flags.yes ? std::vector{outcome.requests.at(0).Approve(UserName())}
                  : AskInPlace(flags, outcome.requests, listing);
    if (!decisions.empty())
      outcome = runtime
                    .Resume({.run_id = outcome.run_id}, decisions,
                            {.scope = scope, .functions = app_functions.Functions()})
                    .get();
  }
  TellOfChange(flags, outcome);
  if (outcome.completed() && function == "create")
    WriteFolder(flags, server::StoredApps(runtime), AppFolder(flags.app.value()));
  if (outcome.paused() && function == "create" && !flags.json)
    Print("After that, this gives its files: " +
          AppCommand(flags, "pull " + flags.app.value(), OwnerIn(flags)) + "\n");
  return StatusOf(outcome);
}

// Returns the live files of the app that a folder with notes is pushed to, or none for a new app.
AppFiles LiveFilesOf(const Flags& flags, const AppFolder& folder, const std::string& name) {
  Runtime runtime = Open(flags);
  const server::StoredApps apps(runtime);
  if (const std::optional<App> app = apps.Find(OwnerIn(flags), name))
    return apps.FilesOf(*app, app->version);
  if (!flags.principal) RequireNoOtherOwner(flags, apps, folder, name);
  return {};
}

void PrintSharedApps(const Flags& flags, const std::vector<App>& shared) {
  if (flags.json) return PrintJson(server::ShapeOf(shared));
  for (const App& app : shared) {
    const std::string words =
        "new " + app.name + " --from " + app.name + " --owner " + WordOfHint(app.owner.principal);
    Print(app.name + "  " + OneLine(app.manifest.title.value_or(app.name)) + ", shared by " +
          OneLine(app.owner.principal) + "\n  " + AppCommand(flags, words, OwnerIn(flags)) + "\n");
  }
  if (shared.empty()) Print("Nobody else in this scope has shared an app.\n");
}

void PrintApp(const Flags& flags, const server::StoredApps& apps, const App& app) {
  if (flags.json) return PrintJson(apps.Describe(app));
  for (const server::AppVersion& one : apps.Versions(app))
    Print(std::to_string(one.version) + "  " + FormatTime(one.created_at) + "  " +
          OneLine(one.message) + (one.version == app.version ? " (live)\n" : "\n"));
  for (const std::string& want : app.manifest.Wants()) Print("It may " + OneLine(want) + "\n");
  for (const Value& hook : app.Webhooks().As<std::vector<Value>>())
    Print("POST " + TextIn(hook, "path") + ", signed with " + TextIn(hook, "secret") + "\n");
  for (const server::FailedDelivery& failure : apps.Failures(app.owner, app.id))
    Print("The delivery " + OneLine(failure.webhook_id) + " to " + failure.webhook + " failed in " +
          failure.run_id + ": " + OneLine(failure.message) + "\n");
}

}  // namespace

ExitStatus NewApp(const Flags& flags) {
  RequireNoFolder(flags.app.value());
  return ChangeApp(
      flags, "create",
      Value::Object({{"app", flags.app}, {"from", flags.from}, {"owner", flags.owner}}));
}

ExitStatus PushApp(const Flags& given) {
  const AppFolder folder(given.file.empty() ? "." : given.file);
  const AppFiles files = folder.Read();
  const Flags flags = WithOwnerOf(folder, given);
  const server::User owner = OwnerIn(flags);
  const std::string name = flags.app.value_or(std::filesystem::canonical(folder.path()).filename());
  const AppFiles live = folder.has_notes() ? LiveFilesOf(flags, folder, name) : AppFiles();
  if (!live.empty() && !folder.Knows(live) && !flags.force)
    throw Error(code::kInvalidOption,
                "the app " + name + " has got a version that this folder lacks; get it with `" +
                    AppCommand(flags, "pull " + name, owner) + "`, or replace it with --force");
  const ExitStatus status = ChangeApp(
      flags, "push",
      Value::Object(
          {{"app", name}, {"files", files}, {"message", flags.reason}, {"replace", true}}));
  if (!folder.has_notes() || status == kFailed) return status;
  // One push to another owner does not make the folder theirs.
  if (folder.owner().value_or(owner) == owner) {
    folder.Note(owner, {status == kPaused ? live : files, files});
  } else {
    folder.AlsoNote(files);
  }
  return status;
}

ExitStatus PullApp(const Flags& given) {
  const AppFolder folder = FolderToPullInto(given.app.value());
  const Flags flags = WithOwnerOf(folder, given);
  Runtime runtime = OpenExisting(flags);
  WriteFolder(flags, server::StoredApps(runtime), folder);
  if (flags.json) PrintJson(Value::Object({{"folder", folder.path().string()}}));
  return kCompleted;
}

ExitStatus ListApps(const Flags& flags) {
  Runtime runtime = Open(flags);
  const server::StoredApps apps(runtime);
  if (flags.app) {
    PrintApp(flags, apps, apps.Require(OwnerIn(flags), *flags.app));
  } else if (flags.shared_apps) {
    PrintSharedApps(flags, apps.SharedWith(OwnerIn(flags)));
  } else if (const std::vector<App> found =
                 flags.all_owners ? apps.ListAll() : apps.List(OwnerIn(flags));
             flags.json) {
    PrintJson(server::ShapeOf(found));
  } else {
    for (const App& app : found)
      Print(app.name + "  version " + std::to_string(app.version) + ", " +
            FormatTime(app.updated_at) + (flags.all_owners ? ", of " + OwnerText(app.owner) : "") +
            "\n");
    if (found.empty())
      Print((flags.all_owners ? "This store" : OneLine(OwnerIn(flags).principal)) +
            " has no apps. `" + AppCommand(flags, "new NAME", OwnerIn(flags)) + "` makes one.\n");
  }
  return kCompleted;
}

ExitStatus DiffApp(const Flags& flags) {
  Runtime runtime = OpenExisting(flags);
  const server::StoredApps apps(runtime);
  const App app = apps.Require(OwnerIn(flags), flags.app.value());
  PrintPatch(flags, apps.Diff(app, flags.version.value_or(app.version)));
  return kCompleted;
}

ExitStatus RollBackApp(const Flags& flags) {
  return ChangeApp(flags, "rollback",
                   Value::Object({{"app", flags.app}, {"version", flags.version}}));
}

ExitStatus RemoveApp(const Flags& flags) {
  return ChangeApp(flags, "remove", Value::Object({{"app", flags.app}}));
}

}  // namespace runsdk::cli
