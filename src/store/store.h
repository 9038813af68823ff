#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "store/sql/connection_pool.h"
#include "store/sql/row_mapping.h"
#include "store/sql/schema.h"

namespace runsdk::internal {

// Opens the path of a SQLite file, ":memory:", or the URL of a PostgreSQL database. Throws
// INVALID_STORE.
std::unique_ptr<sql::Database> OpenDatabase(const std::string& location, bool may_create = true);

// The connections to a store, and transactions on them. The rules of the data are built on top. Any
// thread may call any method. Methods block, and throw STORE_FAILED.
class Store {
 public:
  using Mode = sql::Mode;
  using Work = std::function<void(sql::Database&)>;

  struct Opening {
    // Whether the tables may be created or migrated.
    bool may_migrate = true;
    // Without `may_migrate`, a store that is older than this version is refused.
    int64_t oldest_version = kOldestUsableVersion;
    // Whether a SQLite file must stay exactly as it is, and so is not switched to a write-ahead
    // log.
    bool only_reads = false;
    // For PostgreSQL. Half of the connections read, and the other half write.
    int connections = 2;
    Migrations migrations = StoreMigrations();
    // If set, it opens each connection instead of OpenDatabase.
    sql::ConnectionPool::Opener open{};
  };

  // Throws INVALID_STORE or UNSUPPORTED_FORMAT, and then has changed nothing.
  Store(const std::string& location, const Opening& opening);

  // Runs `work` in a transaction, and rolls back if it throws. Returns what Database::Commit does.
  // `work` must not start another transaction.
  bool Transact(Mode mode, const Work& work);

  // The statements that `work` asks share one round trip, and have been answered on return.
  void Read(const Work& work) { Transact(Mode::kRead, work); }
  template <class Row>
  std::vector<Row> Select(const sql::Query& query) {
    std::vector<Row> rows;
    Read([&](sql::Database& database) { sql::Ask(database, query, rows); });
    return rows;
  }
  template <class Row>
  std::optional<Row> Find(const std::string& id) {
    std::optional<Row> row;
    Read([&](sql::Database& database) { sql::Ask(database, sql::ById(id), row); });
    return row;
  }
  // These return the first column of a statement's rows.
  sql::Texts Texts(const sql::Query& statement);
  sql::Numbers Numbers(const sql::Query& statement);
  std::optional<std::string> FindSetting(const std::string& name);

  const std::string& name() const { return name_; }
  // The version of the store when it was opened, and the latest version that this code knows.
  int64_t version() const { return version_; }
  int64_t known_version() const { return known_version_; }
  bool is_in_memory() const { return location_ == sql::kInMemory; }
  // Whether write transactions run one after another, as on SQLite.
  bool has_one_writer() const { return !sql::IsUrl(location_); }

  // These forward to sql::Database and sql::ConnectionPool.
  void Listen(std::function<void()> listener);
  void Reclaim(bool scrub);
  int64_t BackUp(const std::string& path, const std::string& key_file);
  void CloseIdle();

 private:
  std::unique_ptr<sql::Database> OpenAnother() const;
  // Runs slow work that needs no transaction, on a connection of its own if there can be one.
  void Aside(const Work& work);
  Error Failure(const sql::Failed& error) const;

  std::string location_;
  std::string name_;
  sql::ConnectionPool::Opener open_;
  const bool tunes_;
  int64_t version_ = 0;
  int64_t known_version_;
  sql::ConnectionPool writers_;
  // Unused for a store in memory, which has only one connection.
  sql::ConnectionPool readers_;
  std::unique_ptr<sql::Database> listening_;
};

// Call these inside a transaction.
void AskSetting(sql::Database& database, const std::string& name,
                std::optional<std::string>& value);
void PutSetting(sql::Database& database, const std::string& name, const std::string& value);

}  // namespace runsdk::internal
