#pragma once

#include <span>
#include <string_view>

#include "store/sql/database.h"

namespace runsdk::internal {

// One SQL script for each version, which migrates a store from the version before. Each statement
// ends with a semicolon. A store's version is the number of migrations that it has had.
using Migrations = std::span<const std::string_view>;

// The migrations of this version of runsdk.
Migrations StoreMigrations();

// The last version that changed the tables. Stores from this version on work without migrating.
inline constexpr int64_t kOldestUsableVersion = 2;

// Throws UNSUPPORTED_FORMAT if the database's `version` is above `known`.
void CheckVersion(const sql::Database& database, int64_t version, int64_t known);

// Call it inside a write transaction.
void Migrate(sql::Database& database, Migrations migrations);

}  // namespace runsdk::internal
