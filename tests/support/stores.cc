#include "support/stores.h"

#include <cstdlib>

#include "store/store.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

std::string_view KindOfStore() {
  const char* kind = secure_getenv("RUNSDK_TEST_STORE");
  return kind == nullptr ? "" : kind;
}

}  // namespace

PostgresServer& SharedPostgres() {
  static PostgresServer server;
  return server;
}

bool OnPostgres() { return KindOfStore() == "postgres" || KindOfStore() == "pgbouncer"; }

std::string NewStore(const Scratch& scratch) {
  static int made = 0;
  if (KindOfStore() == "pgbouncer") return SharedPostgres().NewPooledDatabase();
  return OnPostgres() ? SharedPostgres().NewDatabase()
                      : scratch / ("runs" + std::to_string(++made) + ".db");
}

std::vector<Key> StoreKeys() { return OnPostgres() ? std::vector{TestKey()} : std::vector<Key>(); }

void Sql(const std::string& store, const std::string& statement) { SqlNumber(store, statement); }

int64_t SqlNumber(const std::string& store, const std::string& query) {
  const auto database = internal::OpenDatabase(store);
  database->Begin(internal::sql::Mode::kWrite);
  const int64_t number = database->Scalar(query);
  database->Commit();
  return number;
}

void FailInserts(const std::string& store, const std::string& table) {
  Sql(store,
      internal::sql::IsUrl(store)
          ? "ALTER TABLE " + table + R"( ADD CONSTRAINT "disk is full" CHECK (false) NOT VALID)"
          : "CREATE TRIGGER full_" + table + " BEFORE INSERT ON " + table +
                " BEGIN SELECT RAISE(FAIL, 'disk is full'); END");
}

void AllowInserts(const std::string& store, const std::string& table) {
  Sql(store, internal::sql::IsUrl(store)
                 ? "ALTER TABLE " + table + R"( DROP CONSTRAINT "disk is full")"
                 : "DROP TRIGGER full_" + table);
}

}  // namespace runsdk::test
