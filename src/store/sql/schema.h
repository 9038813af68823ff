#pragma once

#include <span>
#include <string_view>

#include "store/sql/database.h"

namespace runsdk::internal {

// The statements that bring a store from each version to the next, each ended by a semicolon. The
// version of a store is how many of them it has had.
using Migrations = std::span<const std::string_view>;

// Those of this version of runsdk.
Migrations StoreMigrations();

// The last version that changed the tables. A store from then on can be used without migrating it.
inline constexpr int64_t kOldestUsableVersion = 1;

// For inside a transaction. Throws UNSUPPORTED_FORMAT if the store has had more than `known`.
int64_t KnownVersion(sql::Database& database, int64_t known);

// For inside a transaction that writes.
void Migrate(sql::Database& database, Migrations migrations);

}  // namespace runsdk::internal
