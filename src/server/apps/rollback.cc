#include "server/apps/rollback.h"

#include <charconv>

#include "server/http.h"

namespace runsdk::server {
namespace {

constexpr std::string_view kRollbackWords = "Go back to version ";

// Returns the version that a rollback restored, or 0 if `version` is not a rollback's.
int64_t RestoredBy(const AppVersion& version) {
  if (!version.message.starts_with(kRollbackWords)) return 0;
  const std::string number = version.message.substr(kRollbackWords.size());
  int64_t restored = 0;
  std::from_chars(number.data(), number.data() + number.size(), restored);
  return restored < version.version && number == std::to_string(restored) ? restored : 0;
}

}  // namespace

std::string MessageOfRollback(int64_t version) {
  return std::string(kRollbackWords) + std::to_string(version);
}

int64_t VersionToGoBackTo(const StoredApps& apps, const App& app) {
  const AppFiles live = apps.FilesOf(app, app.version);
  int64_t newest = app.version;
  for (const AppVersion& one : apps.Versions(app)) {
    if (one.version > newest) continue;
    if (!DiffOf(live, apps.FilesOf(app, one.version)).empty()) return one.version;
    if (const int64_t restored = RestoredBy(one); restored > 0) newest = restored;
  }
  throw ScriptError(code::kNotFound, "the app " + Quoted(app.name) +
                                         " has no earlier version to go back to; to make a later "
                                         "one live again, give its number");
}

}  // namespace runsdk::server
