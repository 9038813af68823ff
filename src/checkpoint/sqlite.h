#pragma once

// The little of SQLite that the store needs, with ownership and exceptions.

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

namespace runsdk::internal::sqlite {

class Failed : public std::runtime_error {
 public:
  explicit Failed(sqlite3* database);
  bool busy() const { return busy_; }

 private:
  bool busy_;
};

struct Blob {
  std::string_view bytes;
};

// One use of a statement. What is bound must outlive it.
class Query {
 public:
  explicit Query(sqlite3_stmt* statement) : statement_(statement) {}

  void Bind(int64_t number);
  void Bind(const std::optional<int64_t>& number);
  void Bind(std::string_view text);
  void Bind(Blob blob);

  // Whether there is another row.
  bool Step();

  int64_t Integer(int column) const;
  std::optional<int64_t> OptionalInteger(int column) const;
  std::string Bytes(int column) const;

 private:
  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };

  void Require(int status) const;

  std::unique_ptr<sqlite3_stmt, Reset> statement_;
  int bound_ = 0;
};

class Database {
 public:
  Database(const std::string& path, int busy_timeout_ms);

  // `sql` is one statement and lives for ever: it is compiled once.
  template <class... Argument>
  Query Select(const char* sql, const Argument&... arguments) {
    Query query(Compile(sql));
    (query.Bind(arguments), ...);
    return query;
  }

  template <class... Argument>
  void Run(const char* sql, const Argument&... arguments) {
    Select(sql, arguments...).Step();
  }

  // The first column of the first row.
  int64_t Scalar(const char* sql);
  // Any number of statements, compiled each time.
  void Execute(const std::string& sql);
  // Does nothing outside a transaction.
  void RollBack() noexcept;

 private:
  struct Close {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* Compile(const char* sql);

  std::unique_ptr<sqlite3, Close> database_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace runsdk::internal::sqlite
