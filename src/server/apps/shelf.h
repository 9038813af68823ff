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

// The apps in the store. It is cheap to copy, and its methods block.
class Shelf {
 public:
  explicit Shelf(Runtime& runtime) : runtime_(&runtime) {}

  std::optional<App> Find(const Owner& owner, const std::string& name) const;
  std::optional<App> FindById(const std::string& id) const;
  // These two throw a ScriptError, NOT_FOUND.
  App Require(const Owner& owner, const std::string& name) const;
  AppFiles FilesOf(const App& app, int64_t version) const;

  std::vector<App> List(const Owner& owner) const;
  std::vector<App> ListAll() const;
  // The newest first.
  std::vector<AppVersion> Versions(const App& app) const;
  // With its versions, and the secrets of its webhooks.
  Value Describe(const App& app) const;
  // What that version changed.
  std::string Diff(const App& app, int64_t version) const;

  // Makes `app.version` the live one. Gives false unless the one before it still is.
  bool Put(const App& app, const AppFiles& files, const AppVersion& version,
           const std::vector<Firing>& firings) const;
  // With its versions and its data.
  void Remove(const App& app) const;

  Space<Firing> firings() const { return {*runtime_, "app firings"}; }

 private:
  template <class T>
  Space<T> SpaceOf(const char* kind, const Owner& owner) const;
  std::vector<ItemChange> Dropping(const App& app, int64_t version) const;
  Space<Value> ids() const { return {*runtime_, "app ids"}; }

  Runtime* runtime_;
};

}  // namespace runsdk::server
