#pragma once

// One connection through libpq, on which no wait is without an end.

#include <memory>
#include <optional>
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

// With copies of its parameters, as the server takes them.
struct Statement {
  Statement(std::string text, const Parameters& parameters = {});

  std::string sql;
  std::vector<std::optional<std::string>> values;
  std::vector<unsigned> types;
};

// Once it has thrown, it is of no more use.
class PostgresLink {
 public:
  explicit PostgresLink(const PostgresUrl& url);

  // Whether the server's session is ours alone. Behind a pooler, each transaction may get another
  // session, which other clients use too, so nothing may be left in it.
  bool owns_session() const { return owns_session_; }

  // Sends them all in one round trip. `read` gets the rows of the last.
  void Exchange(const std::vector<Statement>& statements, const RowReader& read = {});

  // Gives true at a notification, and false once the descriptor `stop` is readable.
  bool AwaitNotification(int stop);

 private:
  struct Closer {
    void operator()(pg_conn* connection) const;
    void operator()(pg_result* result) const;
  };
  using Answer = std::unique_ptr<pg_result, Closer>;

  void Require(int succeeded) const;
  // Gives how many answers will come for it.
  int Send(const Statement& statement);
  Answer Receive();

  std::unique_ptr<pg_conn, Closer> connection_;
  bool owns_session_ = false;
  // The name of each statement that the server has compiled.
  std::unordered_map<std::string, std::string> prepared_;
};

}  // namespace runsdk::internal::sql
