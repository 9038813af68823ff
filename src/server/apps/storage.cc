#include "server/apps/storage.h"

#include "capabilities/database/space.h"
#include "runsdk/kv.h"
#include "server/records.h"

namespace runsdk::server {
namespace {

// For each of `kv` and `db`. It leaves room for uploaded files.
constexpr int64_t kMaxStorageBytes = int64_t{256} << 20;
constexpr int64_t kSqlMemoryBytes = int64_t{64} << 20;

DatabaseOptions DatabaseOptionsOf(const App& app) {
  return {.name = app.kv_name(),
          .max_bytes = kMaxStorageBytes,
          .memory_bytes = kSqlMemoryBytes,
          .detect_conflicts = true};
}

}  // namespace

FunctionSet StorageOf(const App& app) {
  return Kv({.name = app.kv_name(), .max_bytes = kMaxStorageBytes, .detect_conflicts = true})
      .Add(Database(DatabaseOptionsOf(app)));
}

FunctionSet StorageOfApps() { return StorageOf({}); }

bool IsHiddenByStorage(std::string_view function) {
  const std::string_view global = function.substr(0, function.find('.'));
  return global == "kv" || global == "db";
}

void EraseStorage(Runtime& runtime, const App& app) {
  const auto& [scope, principal] = app.owner;
  EraseItemsIn(runtime, scope, {.space = KvSpaceOf(app.kv_name())});
  EraseItemsIn(runtime, scope,
               {.space = internal::db::DatabaseSpaceOf(DatabaseOptionsOf(app), principal)});
}

}  // namespace runsdk::server
