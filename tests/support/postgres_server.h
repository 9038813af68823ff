#pragma once

#include <sys/types.h>

#include <string>

namespace runsdk::test {

// A real server, by postgres.py.
class PostgresServer {
 public:
  PostgresServer();
  ~PostgresServer();
  PostgresServer(const PostgresServer&) = delete;
  PostgresServer& operator=(const PostgresServer&) = delete;

  // Gives its URL.
  std::string NewDatabase() { return Ask("database"); }
  // The same, behind PgBouncer in transaction mode.
  std::string NewPooledDatabase() { return Ask("pooled"); }
  void Crash() { Ask("crash"); }
  void Start() { Ask("start"); }
  // The process that the server and PgBouncer descend from.
  pid_t pid() const { return pid_; }

 private:
  std::string Ask(const std::string& command);

  int socket_ = -1;
  pid_t pid_ = 0;
};

}  // namespace runsdk::test
