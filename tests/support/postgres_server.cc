#include "support/postgres_server.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

namespace runsdk::test {

PostgresServer::PostgresServer() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::runtime_error("cannot make a socket");
  std::string python = RUNSDK_PYTHON;
  std::string script = RUNSDK_POSTGRES_SCRIPT;
  const std::array<char*, 3> arguments{python.data(), script.data(), nullptr};
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, ends[1], STDOUT_FILENO);
  const int error =
      posix_spawn(&pid_, python.c_str(), &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  close(ends[1]);
  socket_ = ends[0];
  if (error != 0) throw std::runtime_error("cannot start " + python);
}

PostgresServer::~PostgresServer() {
  close(socket_);
  waitpid(pid_, nullptr, 0);
}

std::string PostgresServer::Ask(const std::string& command) {
  const std::string line = command + "\n";
  send(socket_, line.data(), line.size(), MSG_NOSIGNAL);
  std::string answer;
  for (char c = 0; read(socket_, &c, 1) == 1; answer += c) {
    if (c == '\n') return answer;
  }
  throw std::runtime_error("PostgreSQL has failed; see the standard error");
}

}  // namespace runsdk::test
