#pragma once

// The little of a SQL database that the store needs. Statements are written once for every kind.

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

// After it, the transaction can only be rolled back.
class Failed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Blob {
  std::string_view bytes;
};

// One for each `?` of a statement.
using Parameter = std::variant<std::monostate, int64_t, std::string_view, Blob>;
using Parameters = std::vector<Parameter>;

class Row {
 public:
  virtual ~Row() = default;

  // Nothing for NULL.
  virtual std::optional<int64_t> Integer(int column) const = 0;
  virtual std::string Bytes(int column) const = 0;
};
using RowReader = std::function<void(const Row&)>;

enum class Mode : uint8_t {
  kRead,
  // It may be lost in a loss of power that ends this process too, and in no other way.
  kWrite,
  kDurableWrite,
};

// The words that stand for {PLACE}, {INTEGER}, {TEXT}, {BYTES} and {STRICT} in a schema. A place
// is a primary key that counts up.
struct TypeNames {
  const char* place;
  const char* integer;
  const char* text;
  const char* bytes;
  const char* strict;
};

// Calls block, come from one thread at a time, and throw Failed.
class Database {
 public:
  virtual ~Database() = default;

  // For messages. It holds no password.
  virtual const std::string& name() const = 0;
  virtual TypeNames types() const = 0;

  // Transactions that write run one after another. One that reads sees one moment.
  virtual void Begin(Mode mode) = 0;
  virtual void Commit() = 0;
  virtual void RollBack() noexcept = 0;

  // The rest is for inside a transaction. `read` makes no other call.
  virtual void Select(const std::string& sql, const Parameters& parameters,
                      const RowReader& read) = 0;
  // The first column of the last row, or 0.
  int64_t Scalar(const std::string& sql, const Parameters& parameters = {}) {
    int64_t number = 0;
    Select(sql, parameters, [&](const Row& row) { number = row.Integer(0).value_or(0); });
    return number;
  }
  // It may be sent, and fail, with a later call.
  virtual void Run(const std::string& sql, const Parameters& parameters) = 0;

  // Whether it has nothing in it yet. Throws INVALID_STORE if it has anything but a store.
  virtual bool IsEmpty() = 0;
  // Makes an empty one a store of version 0.
  virtual void Adopt() = 0;
  virtual int64_t Version() = 0;
  virtual void SetVersion(int64_t version) = 0;

  // Has the listeners called when this transaction commits.
  virtual void Announce() = 0;

  // These two are for outside a transaction.

  // For once it is known to be a store of ours.
  virtual void Tune() {}
  // At most once. `listener` is called on any thread, and may miss an announcement or be
  // called without one.
  virtual void Listen(std::function<void()> listener) = 0;
};

inline bool IsUrl(std::string_view location) { return location.find("://") != std::string::npos; }

// Each throws INVALID_STORE.

// Makes the file if it is missing. `path` is absolute, or ":memory:".
std::unique_ptr<Database> OpenSqlite(const std::string& path);
// It connects when it is first used.
std::unique_ptr<Database> OpenPostgres(const std::string& url);

}  // namespace runsdk::internal::sql
