#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/apps/code.h"
#include "server/records.h"

namespace runsdk::server {

struct User {
  bool operator==(const User&) const = default;
  Owner ToOwner() const { return {.scope = scope, .principal = principal}; }

  std::string scope{};
  std::string principal{};
};
RUNSDK_STRUCT(User, scope, principal)

// The user whose apps a call concerns. Throws a ScriptError if its run has no principal.
User OwnerOf(const CallInfo& call);

struct App {
  Value ToValue() const;
  // Returns the name, path and secret of each webhook. Show them only to the owner, never to a
  // script.
  Value Webhooks() const;
  std::string SecretOfWebhook(const std::string& webhook) const;
  // The KvOptions::name of the app's data. A copy of the app, or a new app with the same name, has
  // another id and so does not share the data.
  std::string kv_name() const { return "app " + id; }
  // The label that the runs of this app have, and those of no other app of the same name.
  std::string UniqueLabel() const;
  // The idempotency key of the run for an AppRequest with this key.
  std::string KeyOfRun(const std::string& key) const { return kv_name() + " " + key; }

  std::string id{};
  User owner{};
  std::string name{};
  // The latest version, which is always the live one. Its manifest is what the owner has granted.
  int64_t version = 0;
  Manifest manifest{};
  Time updated_at{};
  // Signs the URLs of the app's pages. The keys of the app's webhooks are derived from it too.
  std::string secret{};
};
RUNSDK_STRUCT(App, id, owner, name, version, manifest, updated_at, secret)

struct AppVersion {
  Value ToValue() const;

  int64_t version = 0;
  std::string message{};
  // The run that made this version.
  std::string run_id{};
  Time created_at{};
};
RUNSDK_STRUCT(AppVersion, version, message, run_id, created_at)

// The next time that a schedule starts a run. Its key starts with that time.
struct Firing {
  std::string key() const { return Padded(due_at) + app_id + Padded(version) + schedule; }

  Time due_at{};
  std::string app_id{};
  int64_t version = 0;
  std::string schedule{};
  // The schedule's previous run. While that run is paused, firings are skipped, so that their
  // requests do not flood the inbox.
  std::optional<std::string> last_run{};
};
RUNSDK_STRUCT(Firing, due_at, app_id, version, schedule, last_run)

// A failed delivery to a webhook that no retry by its sender will fix. The record is kept until the
// owner dismisses it.
struct FailedDelivery {
  Value ToValue() const;

  // The key of the record, which starts with the id of the app.
  std::string id{};
  std::string app{};
  std::string webhook{};
  std::string webhook_id{};
  std::string run_id{};
  Time failed_at{};
  std::string message{};
  // The host functions whose writes took effect, or may have taken effect.
  std::vector<std::string> writes{};
};
RUNSDK_STRUCT(FailedDelivery, id, app, webhook, webhook_id, run_id, failed_at, message, writes)

// Reads and writes the apps in the store. This object is cheap to copy, and its methods block.
class StoredApps {
 public:
  explicit StoredApps(Runtime& runtime) : runtime_(&runtime) {}

  std::optional<App> Find(const User& owner, const std::string& name) const;
  std::optional<App> FindById(const std::string& id) const;
  bool Exists(const std::string& id) const { return ids().Find(id).has_value(); }
  // Require and FilesOf throw a ScriptError with the code NOT_FOUND.
  App Require(const User& owner, const std::string& name) const;
  AppFiles FilesOf(const App& app, int64_t version) const;

  std::vector<App> List(const User& owner) const;
  std::vector<App> ListAll() const;
  // Returns the apps that the other users of the user's scope have shared, by owner and name.
  std::vector<App> SharedWith(const User& user) const;
  // Whether the owner has an app, or has ever removed one.
  bool HasHadApps(const User& owner) const;
  // Returns up to 1,000 failed deliveries of the owner's apps, or of the app with this id, newest
  // first.
  std::vector<FailedDelivery> Failures(const User& owner, const std::string& app_id = "") const;
  // Returns the newest version first.
  std::vector<AppVersion> Versions(const App& app) const;
  // Returns the app with its versions, the secrets of its webhooks, and its failed deliveries.
  Value Describe(const App& app) const;
  // Returns a patch of what the version changed.
  std::string Diff(const App& app, int64_t version) const;

  // Makes `app.version` the live version, and returns the old versions that were dropped to stay
  // within the quota. If the version before `app.version` is no longer live, changes nothing and
  // returns nullopt.
  std::optional<std::vector<int64_t>> Put(const App& app, const AppFiles& files,
                                          const AppVersion& version,
                                          const std::vector<Firing>& firings) const;
  // Removes the app with its versions, and makes the change `note` in the same transaction.
  // AppRemovals erases the rest.
  void Remove(const App& app, const ItemChange& note) const;

  // Record the owner of what has none, as the items of store format 1 do: for every app and its
  // data, or for the records that are filed under one user.
  void RecordOwners() const;
  void RecordOwner(const User& owner) const;

  // Write a firing through OwnedBy, with the owner of its app.
  Space<Firing> firings() const { return {*runtime_, "app firings"}; }
  Space<FailedDelivery> failures(const User& owner) const;

 private:
  template <class T>
  Space<T> SpaceOf(const char* kind, const User& owner) const;
  std::vector<ItemChange> Dropping(const App& app, int64_t version) const;
  Space<Value> ids() const { return {*runtime_, "app ids"}; }

  Runtime* runtime_;
};

}  // namespace runsdk::server
