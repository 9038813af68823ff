#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/apps/code.h"
#include "server/records.h"

namespace runsdk::server {

struct Owner {
  std::string scope{};
  std::string principal{};
};
RUNSDK_STRUCT(Owner, scope, principal)

struct App {
  Value ToValue() const;
  // The name, path and secret of each. They are for the owner, and for no script.
  Value Webhooks() const;
  std::string SecretOfWebhook(const std::string& webhook) const;
  // As in KvOptions. A copy, or a new app of the same name, has another.
  std::string kv_name() const { return "app " + id; }
  // The idempotency key of the run for an AppRequest with this key.
  std::string KeyOfRun(const std::string& key) const { return kv_name() + " " + key; }

  std::string id{};
  Owner owner{};
  std::string name{};
  // The last is the one that is live, and its manifest is what the owner has granted.
  int64_t version = 0;
  Manifest manifest{};
  Time updated_at{};
  // It signs the URLs of its pages, and gives the keys of its webhooks.
  std::string secret{};
};
RUNSDK_STRUCT(App, id, owner, name, version, manifest, updated_at, secret)

struct AppVersion {
  Value ToValue() const;

  int64_t version = 0;
  std::string message{};
  // The run that made it.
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
  // While that is paused, times are left out, so that they do not flood the inbox.
  std::optional<std::string> last_run{};
};
RUNSDK_STRUCT(Firing, due_at, app_id, version, schedule, last_run)

// A delivery to a webhook that has failed, and that no retry of its sender will mend. It is kept
// until the owner dismisses it.
struct FailedDelivery {
  Value ToValue() const;

  // Its key, which starts with the id of the app.
  std::string id{};
  std::string app{};
  std::string webhook{};
  std::string webhook_id{};
  std::string run_id{};
  Time failed_at{};
  std::string message{};
  // The functions whose writes took effect, or may have.
  std::vector<std::string> writes{};
};
RUNSDK_STRUCT(FailedDelivery, id, app, webhook, webhook_id, run_id, failed_at, message, writes)

// The apps in the store. It is cheap to copy, and its methods block.
class StoredApps {
 public:
  explicit StoredApps(Runtime& runtime) : runtime_(&runtime) {}

  std::optional<App> Find(const Owner& owner, const std::string& name) const;
  std::optional<App> FindById(const std::string& id) const;
  // These two throw a ScriptError, NOT_FOUND.
  App Require(const Owner& owner, const std::string& name) const;
  AppFiles FilesOf(const App& app, int64_t version) const;

  std::vector<App> List(const Owner& owner) const;
  std::vector<App> ListAll() const;
  // Also if all of them have been removed.
  bool HasHadApps(const Owner& owner) const;
  // Up to 1,000 of all their apps, or of the one with this id, the newest first.
  std::vector<FailedDelivery> Failures(const Owner& owner, const std::string& app_id = "") const;
  // The newest first.
  std::vector<AppVersion> Versions(const App& app) const;
  // With its versions, the secrets of its webhooks, and their failures.
  Value Describe(const App& app) const;
  // What that version changed.
  std::string Diff(const App& app, int64_t version) const;

  // Makes `app.version` the live one, and gives the old versions that it dropped to make room. It
  // changes nothing and gives no list unless the version before it is still live.
  std::optional<std::vector<int64_t>> Put(const App& app, const AppFiles& files,
                                          const AppVersion& version,
                                          const std::vector<Firing>& firings) const;
  // With its versions and its data.
  void Remove(const App& app) const;

  Space<Firing> firings() const { return {*runtime_, "app firings"}; }
  Space<FailedDelivery> failures(const Owner& owner) const;

 private:
  template <class T>
  Space<T> SpaceOf(const char* kind, const Owner& owner) const;
  std::vector<ItemChange> Dropping(const App& app, int64_t version) const;
  Space<Value> ids() const { return {*runtime_, "app ids"}; }

  Runtime* runtime_;
};

}  // namespace runsdk::server
