#pragma once

// The small interface to a SQL database that the store needs. Each statement is written once, and
// runs on both SQLite and PostgreSQL. Where the two differ, a statement has one of these marks:
//
//   column {IN}     the column is one of a Texts or Numbers parameter
//   {FOR UPDATE}    locks the selected rows, and waits for them if it must
//   {SKIP LOCKED}   locks the selected rows, and leaves out those that others have locked
//   {REQUIRED}      the condition given to Require holds
//   {VERSION}       the version of the store
//
// SQLite runs one write transaction at a time, so there every lock is already held.

#include <compare>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace runsdk::internal::sql {

// A database error. After it, the transaction can only be rolled back.
class Failed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Blob {
  std::string_view bytes;
  auto operator<=>(const Blob&) const = default;
};
using Texts = std::vector<std::string>;
using Numbers = std::vector<int64_t>;

// The value for one `?` or {IN} of a statement.
using Parameter = std::variant<std::monostate, int64_t, std::string, Blob, Texts, Numbers>;
using Parameters = std::vector<Parameter>;

class Row {
 public:
  virtual ~Row() = default;

  // Returns nullopt for NULL.
  virtual std::optional<int64_t> Integer(int column) const = 0;
  virtual std::string Bytes(int column) const = 0;
};
using RowReader = std::function<void(const Row&)>;

enum class Mode : uint8_t {
  kRead,
  // A write that can be lost only in a power failure that also ends this process.
  kWrite,
  kDurableWrite,
  // A durable write that has no time limit.
  kMigration,
};

// The SQL that replaces {PLACE}, {INTEGER}, {TEXT}, {BYTES} and {STRICT} in the schema. A "place"
// is an auto-incrementing primary key.
struct TypeNames {
  const char* place;
  const char* integer;
  const char* text;
  const char* bytes;
  const char* strict;
};

// Replaces each mark in `sql` with its text.
inline std::string Expand(
    std::string sql, std::initializer_list<std::pair<std::string_view, std::string_view>> marks) {
  for (const auto& [mark, text] : marks) {
    for (size_t at = 0; (at = sql.find(mark, at)) != std::string::npos; at += text.size())
      sql.replace(at, mark.size(), text);
  }
  return sql;
}

// A connection to a database. Its methods block and throw Failed. Use it from one thread at a time.
class Database {
 public:
  virtual ~Database() = default;

  // The database's name for messages. It contains no password.
  virtual const std::string& name() const = 0;
  virtual TypeNames types() const = 0;

  // A read transaction sees one consistent snapshot. In a write transaction, each statement sees
  // what was committed before that statement began.
  virtual void Begin(Mode mode) = 0;
  // Returns false if the condition given to Require did not hold.
  virtual bool Commit() = 0;
  virtual void RollBack() noexcept = 0;

  // Call the methods from here to Announce inside a transaction. Statements run in order, but may
  // wait for the next Flush or Commit, so that they share one round trip. They then fail there.

  // `read` gets each row of the result, and must not use the database.
  virtual void Ask(const std::string& sql, const Parameters& parameters, RowReader read) = 0;
  virtual void Flush() = 0;
  void Run(const std::string& sql, const Parameters& parameters) { Ask(sql, parameters, {}); }
  // Returns the first column of the last row, or 0.
  int64_t Scalar(const std::string& sql, const Parameters& parameters = {}) {
    int64_t number = 0;
    Ask(sql, parameters, [&](const Row& row) { number = row.Integer(0).value_or(0); });
    Flush();
    return number;
  }
  // Inserts `rows` in order, if {REQUIRED}. `into` is "INSERT INTO table (columns)", and `rest` is
  // empty or an ON CONFLICT clause.
  virtual void Insert(const std::string& into, const std::vector<Parameters>& rows,
                      const std::string& rest) = 0;

  // Takes the locks with these numbers, in order, and holds them until the transaction ends.
  virtual void Lock(const Numbers& locks, bool shared) = 0;
  // Takes exclusively those of the locks that are free. `missed` gets a row for each of the others.
  virtual void TryLock(const Numbers& locks, RowReader missed) = 0;
  // Evaluates the condition for {REQUIRED}, which is true until then. Call it at most once.
  virtual void Require(const std::string& condition, const Parameters& parameters) = 0;
  // Call it often during long work between statements, or else the server takes this process for
  // frozen and ends the transaction.
  virtual void KeepAlive() {}

  // Whether the database is empty. Throws INVALID_STORE if it holds something other than a store.
  virtual bool IsEmpty() = 0;
  // Marks an empty database as a store of version 0.
  virtual void Adopt() = 0;
  virtual int64_t Version() = 0;
  virtual void SetVersion(int64_t version) = 0;

  // Arranges for the listeners to be called when this transaction commits.
  virtual void Announce() = 0;

  // Call the rest outside a transaction.

  // Connects now instead of at the first use.
  virtual void Connect() {}
  virtual bool is_connected() const { return true; }
  // Applies settings. Call it only once the database is known to be a runsdk store.
  virtual void Tune() {}
  // Call at most once. `listener` is called on any thread. It may miss an announcement, or be
  // called without one.
  virtual void Listen(std::function<void()> listener) = 0;

  // Gives back the space of deleted rows. With `scrub`, their bytes leave SQLite's files too.
  virtual void Reclaim(bool scrub) = 0;
  // Implements Runtime::Backup. `key_file` is empty if there is none. Throws INVALID_OPTION.
  virtual int64_t BackUp(const std::string& path, const std::string& key_file) = 0;
};

inline constexpr char kInMemory[] = ":memory:";

inline bool IsUrl(std::string_view location) { return location.find("://") != std::string::npos; }

// Both functions throw INVALID_STORE.

// Creates the file if it is missing. `path` is absolute, or kInMemory.
std::unique_ptr<Database> OpenSqlite(const std::string& path);
// Connects on first use.
std::unique_ptr<Database> OpenPostgres(const std::string& url);

}  // namespace runsdk::internal::sql
