#pragma once

// One PostgreSQL connection through libpq, with a timeout on each wait for an answer.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "store/sql/database.h"
#include "store/sql/postgres_url.h"

struct pg_conn;
struct pg_result;

namespace runsdk::internal::sql {

// The server is gone or silent, and may be back soon.
class Disconnected : public Failed {
 public:
  using Failed::Failed;
};

// A statement with copies of its parameters, in the server's binary format.
struct Statement {
  Statement(std::string text, const Parameters& parameters = {}, RowReader reader = {});

  // Adds a parameter that is the array of the values in one column of `rows`.
  void AddColumn(std::span<const Parameters> rows, size_t column);

  std::string sql;
  RowReader read;
  std::vector<std::optional<std::string>> values;
  std::vector<unsigned> types;
};

// A pipelined connection. Once a method has thrown, the connection must be discarded.
class PostgresLink {
 public:
  explicit PostgresLink(const PostgresUrl& url);

  // Whether the server session is ours alone. Behind a connection pooler, each transaction may get
  // a different session that other clients also use, so no state may be left in it.
  bool owns_session() const { return owns_session_; }

  // Sends all the statements in one round trip. Their readers are called only if all succeed. With
  // `slow`, the server may take a day to answer.
  void Exchange(const std::vector<Statement>& statements, bool slow = false);

  // Blocks. Returns true on a notification, or false once the descriptor `stop` is readable.
  bool AwaitNotification(int stop);

 private:
  struct Closer {
    void operator()(pg_conn* connection) const;
    void operator()(pg_result* result) const;
  };
  using Answer = std::unique_ptr<pg_result, Closer>;

  void Require(int succeeded) const;
  // Returns how many answers the server will send for the statement.
  int Send(const Statement& statement);
  Answer Receive(int silence_ms);

  std::unique_ptr<pg_conn, Closer> connection_;
  bool owns_session_ = false;
  // Maps the SQL of each prepared statement to its name on the server.
  std::unordered_map<std::string, std::string> prepared_;
};

}  // namespace runsdk::internal::sql
