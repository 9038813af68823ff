#include "store/store.h"

#include <filesystem>
#include <utility>

#include "base/text/encoding.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

constexpr size_t kSqliteReaders = 4;

bool InTransaction(sql::Database& database, sql::Mode mode, const Store::Work& work) {
  try {
    database.Begin(mode);
    work(database);
    return database.Commit();
  } catch (...) {
    database.RollBack();
    throw;
  }
}

// Returns the version that the store had.
int64_t CheckOrMigrate(sql::Database& database, const Store::Opening& opening) {
  const int64_t known = std::ssize(opening.migrations);
  int64_t found = 0;
  InTransaction(database, sql::Mode::kRead,
                [&](sql::Database&) { found = database.IsEmpty() ? 0 : database.Version(); });
  CheckVersion(database, found, known);
  if (!opening.may_migrate && found < opening.oldest_version) {
    throw Error(code::kInvalidStore,
                found == 0 ? "there is no store at " + database.name()
                           : "the store " + database.name() +
                                 " has yet to be migrated; stop the processes of the older "
                                 "release, and run `runsdk migrate` on it");
  }
  // A SQLite file of version 1 must be rebuilt once before it can shrink. That blocks writers, so
  // it comes before any new process can start a run. If it fails, the first erasure tries again.
  if (opening.may_migrate && found == 1 && !sql::IsUrl(database.name()))
    Result<bool>::Of([&] { return database.Reclaim(/*scrub=*/true), true; });
  if (opening.may_migrate && found < known) {
    InTransaction(database, sql::Mode::kMigration,
                  [&](sql::Database&) { Migrate(database, opening.migrations); });
  }
  return found;
}

}  // namespace

std::unique_ptr<sql::Database> OpenDatabase(const std::string& location, bool may_create) {
  if (sql::IsUrl(location)) return sql::OpenPostgres(std::string(TrimToken(location)));
  if (location == sql::kInMemory) return sql::OpenSqlite(location);
  std::error_code error;
  if (!may_create && (std::filesystem::file_size(location, error) == 0 || error))
    throw Error(code::kInvalidStore, "there is no store at " + Excerpt(location, 4096));
  return sql::OpenSqlite(std::filesystem::absolute(location));
}

Store::Store(const std::string& location, const Opening& opening)
    : location_(location),
      open_(opening.open),
      tunes_(!opening.only_reads || sql::IsUrl(location)),
      known_version_(std::ssize(opening.migrations)),
      writers_(has_one_writer() ? 1 : static_cast<size_t>(opening.connections + 1) / 2,
               [this] { return OpenAnother(); }),
      readers_(has_one_writer() ? kSqliteReaders : static_cast<size_t>(opening.connections) / 2,
               [this] { return OpenAnother(); }) {
  std::unique_ptr<sql::Database> first =
      open_ ? open_() : OpenDatabase(location, opening.may_migrate);
  name_ = first->name();
  // The name of a file is its absolute path, which stays right if the process changes its folder.
  if (has_one_writer()) location_ = name_;
  try {
    const int64_t found = CheckOrMigrate(*first, opening);
    version_ = opening.may_migrate ? known_version_ : found;
    if (tunes_) first->Tune();
    // Later, SQLite could find another file at the path, and PostgreSQL could have no connection
    // left.
    for (size_t i = 0; !is_in_memory() && i < (has_one_writer() ? kSqliteReaders : 1); ++i) {
      std::unique_ptr<sql::Database> reader = OpenAnother();
      reader->Connect();
      InTransaction(*reader, Mode::kRead, [](sql::Database& database) { database.Version(); });
      readers_.Add(std::move(reader));
    }
    // A read makes SQLite open the write-ahead log, which Tune may have just turned on.
    InTransaction(*first, Mode::kRead, [](sql::Database& database) { database.Version(); });
  } catch (const sql::Failed& error) {
    throw Error(code::kInvalidStore,
                "cannot open " + name_ + " as a runsdk store: " + error.what());
  }
  writers_.Add(std::move(first));
}

std::unique_ptr<sql::Database> Store::OpenAnother() const {
  std::unique_ptr<sql::Database> database = open_ ? open_() : OpenDatabase(location_, false);
  if (tunes_) database->Tune();
  return database;
}

Error Store::Failure(const sql::Failed& error) const {
  return {code::kStoreFailed, "the store " + name_ + " failed: " + error.what()};
}

bool Store::Transact(Mode mode, const Work& work) try {
  bool committed = false;
  sql::ConnectionPool& pool = mode == Mode::kRead && !is_in_memory() ? readers_ : writers_;
  pool.Use([&](sql::Database& database) { committed = InTransaction(database, mode, work); });
  return committed;
} catch (const sql::Failed& error) {
  throw Failure(error);
}

sql::Texts Store::Texts(const sql::Query& statement) {
  sql::Texts texts;
  Read([&](sql::Database& database) {
    database.Ask(statement.text, statement.parameters,
                 [&](const sql::Row& row) { texts.push_back(row.Bytes(0)); });
  });
  return texts;
}

sql::Numbers Store::Numbers(const sql::Query& statement) {
  sql::Numbers numbers;
  Read([&](sql::Database& database) {
    database.Ask(statement.text, statement.parameters,
                 [&](const sql::Row& row) { numbers.push_back(row.Integer(0).value_or(0)); });
  });
  return numbers;
}

std::optional<std::string> Store::FindSetting(const std::string& name) {
  std::optional<std::string> value;
  Read([&](sql::Database& database) { AskSetting(database, name, value); });
  return value;
}

// SQLite's only writer calls the listener itself. PostgreSQL's writers come and go.
void Store::Listen(std::function<void()> listener) {
  if (has_one_writer())
    return writers_.Use([&](sql::Database& database) { database.Listen(listener); });
  listening_ = OpenAnother();
  listening_->Listen(std::move(listener));
}

void Store::Aside(const Work& work) try {
  if (is_in_memory()) return writers_.Use(work);
  // This fails if the file at the path is no longer the store.
  Read([](sql::Database&) {});
  work(*OpenAnother());
} catch (const sql::Failed& error) {
  throw Failure(error);
}

void Store::Reclaim(bool scrub) {
  Aside([&](sql::Database& database) { database.Reclaim(scrub); });
}

int64_t Store::BackUp(const std::string& path, const std::string& key_file) {
  int64_t bytes = 0;
  Aside([&](sql::Database& database) { bytes = database.BackUp(path, key_file); });
  return bytes;
}

void Store::CloseIdle() {
  if (has_one_writer()) return;
  writers_.CloseIdle();
  readers_.CloseIdle();
}

void AskSetting(sql::Database& database, const std::string& name,
                std::optional<std::string>& value) {
  database.Ask("SELECT value FROM settings WHERE name = ?", {name},
               [&value](const sql::Row& row) { value = row.Bytes(0); });
}

void PutSetting(sql::Database& database, const std::string& name, const std::string& value) {
  database.Insert("INSERT INTO settings (name, value)", {{name, sql::Blob{value}}},
                  "ON CONFLICT (name) DO UPDATE SET value = excluded.value");
}

}  // namespace runsdk::internal
