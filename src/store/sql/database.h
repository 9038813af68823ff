#pragma once

// The small interface to a SQL database that the store needs. Each statement is written once, and
// runs on both SQLite and PostgreSQL.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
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
};

// The value for one `?` of a statement.
using Parameter = std::variant<std::monostate, int64_t, std::string_view, Blob>;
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

// A connection to a database. Its methods block and throw Failed. Use it from one thread at a time.
class Database {
 public:
  virtual ~Database() = default;

  // The database's name for messages. It contains no password.
  virtual const std::string& name() const = 0;
  virtual TypeNames types() const = 0;

  // Write transactions run one after another. A read transaction sees one consistent snapshot.
  virtual void Begin(Mode mode) = 0;
  virtual void Commit() = 0;
  virtual void RollBack() noexcept = 0;

  // Call the methods from here to Announce inside a transaction. `read` must not use the database.
  virtual void Select(const std::string& sql, const Parameters& parameters,
                      const RowReader& read) = 0;
  // Returns the first column of the last row, or 0.
  int64_t Scalar(const std::string& sql, const Parameters& parameters = {}) {
    int64_t number = 0;
    Select(sql, parameters, [&](const Row& row) { number = row.Integer(0).value_or(0); });
    return number;
  }
  // Runs a statement that returns no rows. It may be sent with a later call, and then fails there.
  virtual void Run(const std::string& sql, const Parameters& parameters) = 0;

  // Whether the database is empty. Throws INVALID_STORE if it holds something other than a store.
  virtual bool IsEmpty() = 0;
  // Marks an empty database as a store of version 0.
  virtual void Adopt() = 0;
  virtual int64_t Version() = 0;
  virtual void SetVersion(int64_t version) = 0;

  // Arranges for the listeners to be called when this transaction commits.
  virtual void Announce() = 0;

  // Call Tune and Listen outside a transaction.

  // Applies settings. Call it only once the database is known to be a runsdk store.
  virtual void Tune() {}
  // Call at most once. `listener` is called on any thread. It may miss an announcement, or be
  // called without one.
  virtual void Listen(std::function<void()> listener) = 0;
};

inline bool IsUrl(std::string_view location) { return location.find("://") != std::string::npos; }

// Both functions throw INVALID_STORE.

// Creates the file if it is missing. `path` is absolute, or ":memory:".
std::unique_ptr<Database> OpenSqlite(const std::string& path);
// Connects on first use.
std::unique_ptr<Database> OpenPostgres(const std::string& url);

}  // namespace runsdk::internal::sql
