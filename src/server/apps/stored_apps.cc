#include "server/apps/stored_apps.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "server/auth/hashes.h"
#include "server/auth/webhook_key.h"
#include "server/run_metadata.h"
#include "server/shapes.h"

namespace runsdk::server {
namespace {

constexpr int64_t kMaxAppsOfOwner = 100;
constexpr int64_t kMaxCodeBytesOfOwner = int64_t{256} << 20;

std::string KeyOfVersion(const App& app, int64_t version) { return app.id + "/" + Padded(version); }

}  // namespace

User OwnerOf(const CallInfo& call) {
  if (call.principal().empty())
    throw ScriptError(kInvalidApp, "a run without a principal has no apps");
  return {.scope = call.scope(), .principal = call.principal()};
}

std::string App::UniqueLabel() const { return kAppLabel + name + ":" + id; }

Value App::ToValue() const {
  return Value::Object(
      {{"name", name},
       {"owner", owner},
       {"title", manifest.title.value_or("").empty() ? name : manifest.title.value()},
       {"version", version},
       {"updatedAt", FormatTime(updated_at)},
       {"granted", [&] {
          const std::set<std::string> wants = manifest.Wants();
          return std::vector(wants.begin(), wants.end());
        }()}});
}

std::string App::SecretOfWebhook(const std::string& webhook) const {
  return WebhookKey::SecretOf(MacOf(secret, "webhook " + webhook).substr(0, 48));
}

Value App::Webhooks() const {
  std::vector<Value> all;
  for (const std::string& one : manifest.webhooks.value_or(std::vector<std::string>()))
    all.push_back(Value::Object(
        {{"name", one}, {"path", "/hooks/" + id + "/" + one}, {"secret", SecretOfWebhook(one)}}));
  return all;
}

Value AppVersion::ToValue() const {
  return Value::Object({{"version", version},
                        {"message", message},
                        {"runId", run_id},
                        {"createdAt", FormatTime(created_at)}});
}

Value FailedDelivery::ToValue() const {
  return Value::Object({{"id", id},
                        {"app", app},
                        {"webhook", webhook},
                        {"webhookId", webhook_id},
                        {"runId", run_id},
                        {"failedAt", FormatTime(failed_at)},
                        {"message", message},
                        {"writes", writes}});
}

template <class T>
Space<T> StoredApps::SpaceOf(const char* kind, const User& owner) const {
  const std::string name = kind + std::string(Value::Array({owner.scope, owner.principal}).text());
  return Space<T>(*runtime_, name).OwnedBy(owner.ToOwner());
}

std::optional<App> StoredApps::Find(const User& owner, const std::string& name) const {
  CheckName(name);
  const auto found = SpaceOf<App>("apps ", owner).Find(name);
  return found ? std::optional(found->data) : std::nullopt;
}

std::optional<App> StoredApps::FindById(const std::string& id) const {
  const auto place = ids().Find(id);
  auto app = place ? Find(place->data["owner"].As<User>(), place->data["name"].As<std::string>())
                   : std::nullopt;
  return app && app->id == id ? app : std::nullopt;
}

App StoredApps::Require(const User& owner, const std::string& name) const {
  std::optional<App> app = Find(owner, name);
  if (!app)
    throw ScriptError(code::kNotFound, Quoted(owner.principal) + " has no app " + Quoted(name));
  return std::move(*app);
}

AppFiles StoredApps::FilesOf(const App& app, int64_t version) const {
  auto found = version < 1
                   ? std::nullopt
                   : SpaceOf<AppFiles>("app files ", app.owner).Find(KeyOfVersion(app, version));
  if (!found)
    throw ScriptError(code::kNotFound,
                      "the app " + Quoted(app.name) + " has no version " + std::to_string(version));
  return std::move(found->data);
}

std::vector<App> StoredApps::List(const User& owner) const {
  std::vector<App> apps;
  std::ranges::transform(SpaceOf<App>("apps ", owner).Load(), std::back_inserter(apps),
                         &Record<App>::data);
  return apps;
}

std::vector<App> StoredApps::ListAll() const {
  std::vector<App> apps;
  for (const Record<Value>& place : ids().Load()) {
    if (std::optional<App> app = FindById(place.key)) apps.push_back(std::move(*app));
  }
  return apps;
}

std::vector<App> StoredApps::SharedWith(const User& user) const {
  std::set<std::string> others;
  for (const Record<Value>& place : ids().Load()) {
    const auto owner = place.data["owner"].As<User>();
    if (owner.scope == user.scope && owner.principal != user.principal)
      others.insert(owner.principal);
  }
  std::vector<App> shared;
  for (const std::string& other : others) {
    std::ranges::copy_if(List({.scope = user.scope, .principal = other}),
                         std::back_inserter(shared),
                         [](const App& app) { return app.manifest.shared == true; });
  }
  return shared;
}

bool StoredApps::HasHadApps(const User& owner) const {
  return !SpaceOf<App>("apps ", owner).Load({.limit = 1}).empty() ||
         SpaceOf<Time>("app removals ", owner).Find("last");
}

Space<FailedDelivery> StoredApps::failures(const User& owner) const {
  return SpaceOf<FailedDelivery>("app failures ", owner);
}

std::vector<FailedDelivery> StoredApps::Failures(const User& owner,
                                                 const std::string& app_id) const {
  std::vector<FailedDelivery> all;
  std::ranges::transform(failures(owner).Load({.prefix = app_id, .limit = 1000}),
                         std::back_inserter(all), &Record<FailedDelivery>::data);
  std::ranges::sort(all, std::greater(), &FailedDelivery::failed_at);
  return all;
}

std::vector<AppVersion> StoredApps::Versions(const App& app) const {
  const auto records =
      SpaceOf<AppVersion>("app versions ", app.owner).Load({.prefix = app.id + "/"});
  std::vector<AppVersion> versions;
  std::ranges::transform(records | std::views::reverse, std::back_inserter(versions),
                         &Record<AppVersion>::data);
  return versions;
}

Value StoredApps::Describe(const App& app) const {
  auto shape = app.ToValue().As<std::map<std::string, Value>>();
  shape["versions"] = ShapeOf(Versions(app));
  shape["webhooks"] = app.Webhooks();
  if (const auto failed = Failures(app.owner, app.id); !failed.empty())
    shape["failures"] = ShapeOf(failed);
  return shape;
}

std::string StoredApps::Diff(const App& app, int64_t version) const {
  const AppFiles after = FilesOf(app, version);
  return DiffOf(version == 1 ? AppFiles() : FilesOf(app, version - 1), after);
}

std::optional<std::vector<int64_t>> StoredApps::Put(const App& app, const AppFiles& files,
                                                    const AppVersion& version,
                                                    const std::vector<Firing>& firings) const {
  const auto apps = SpaceOf<App>("apps ", app.owner);
  const auto live = apps.Find(app.name);
  if (live ? live->data.id != app.id || live->data.version != app.version - 1 : app.version != 1)
    return std::nullopt;
  const std::string key = KeyOfVersion(app, app.version);
  std::vector<ItemChange> changes{
      apps.Put(app.name, app, live ? live->version : ""),
      SpaceOf<AppFiles>("app files ", app.owner).Put(key, files),
      SpaceOf<AppVersion>("app versions ", app.owner).Put(key, version),
      ids()
          .OwnedBy(app.owner.ToOwner())
          .Put(app.id, Value::Object({{"owner", app.owner}, {"name", app.name}}))};
  changes[0].max_items = kMaxAppsOfOwner;
  changes[1].max_bytes = kMaxCodeBytesOfOwner;
  for (const Firing& firing : firings)
    changes.push_back(this->firings().OwnedBy(app.owner.ToOwner()).Put(firing.key(), firing));
  const std::vector<AppVersion> versions = Versions(app);
  // Past the quota, the oldest versions make room, but never the one that is live now.
  std::vector<int64_t> dropped;
  for (auto oldest = versions.rbegin();; ++oldest) {
    try {
      return apps.Apply(changes) ? std::optional(dropped) : std::nullopt;
    } catch (const Error& error) {
      if (error.code() != code::kQuotaExceeded || versions.rend() - oldest <= 1) throw;
      const std::vector<ItemChange> dropping = Dropping(app, oldest->version);
      changes.insert(changes.begin(), dropping.begin(), dropping.end());
      dropped.push_back(oldest->version);
    }
  }
}

std::vector<ItemChange> StoredApps::Dropping(const App& app, int64_t version) const {
  return {SpaceOf<Value>("app files ", app.owner).Remove(KeyOfVersion(app, version)),
          SpaceOf<Value>("app versions ", app.owner).Remove(KeyOfVersion(app, version))};
}

void StoredApps::Remove(const App& given, const ItemChange& note) const {
  const auto apps = SpaceOf<App>("apps ", given.owner);
  for (std::optional<Record<App>> live;
       (live = apps.Find(given.name)) && live->data.id == given.id;) {
    std::vector<ItemChange> changes{
        apps.Remove(given.name, live->version), ids().Remove(given.id), note,
        SpaceOf<Time>("app removals ", given.owner).Put("last", WallTime())};
    for (const AppVersion& one : Versions(given))
      std::ranges::move(Dropping(given, one.version), std::back_inserter(changes));
    apps.Apply(std::move(changes));
  }
}

void StoredApps::RecordOwner(const User& owner) const {
  for (const char* kind :
       {"apps ", "app files ", "app versions ", "app failures ", "app removals "})
    SpaceOf<Value>(kind, owner).RecordOwner();
}

void StoredApps::RecordOwners() const {
  // The firings are read first. An app is stored together with its first firings, so a firing whose
  // app is missing afterwards is left over from a removed app.
  const std::vector<Record<Firing>> all_firings = firings().Load();
  std::map<std::string, Owner> owners;
  for (const App& app : ListAll()) {
    const Owner& owner = owners[app.id] = app.owner.ToOwner();
    RecordOwner(app.owner);
    ids().OwnedBy(owner).RecordOwner({.key = app.id});
    RecordOwnerOfItems(*runtime_, app.owner.scope,
                       {.space = KvSpaceOf(app.kv_name()), .owner = owner});
  }
  for (const Record<Firing>& firing : all_firings) {
    const auto found = owners.find(firing.data.app_id);
    firings()
        .OwnedBy(found == owners.end() ? Nobody() : found->second)
        .RecordOwner({.key = firing.key});
  }
}

}  // namespace runsdk::server
