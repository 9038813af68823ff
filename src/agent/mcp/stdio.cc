#include "agent/mcp/stdio.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <iostream>

#include "agent/mcp/connection.h"
#include "base/os/streams.h"

namespace runsdk::agent {
namespace {

// Hands each line of standard input to the connection, until the input ends or `stop` is requested.
void ReadLines(McpConnection& connection, const std::stop_token& stop) {
  const internal::WakeFlag stopped;
  const std::stop_callback wake(stop, [&] { stopped.Set(); });

  std::array<pollfd, 2> ready{
      {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = stopped.descriptor(), .events = POLLIN}}};
  std::array<char, 65536> buffer{};
  std::string line;
  for (;;) {
    internal::Uninterrupted([&] { return poll(ready.data(), ready.size(), -1); });
    if (stop.stop_requested()) return;
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (count <= 0) return connection.Receive(line);
    for (const char c : std::string_view(buffer.data(), static_cast<size_t>(count))) {
      if (c == '\n') {
        connection.Receive(std::exchange(line, {}));
      } else if (line.size() <= mcp::kMaxMessageBytes) {
        line += c;
      }
    }
  }
}

}  // namespace

void ServeMcpOnStdio(McpHost& host, const std::stop_token& stop) {
  McpConnection connection(host, [](const std::string& json) {
    std::cout << json + "\n" << std::flush;
  });
  ReadLines(connection, stop);
  // What came before the end of the input still gets its answer, if that is quick.
  connection.EndInput(std::chrono::seconds(stop.stop_requested() ? 0 : 5));
  host.runtime().Close();
}

}  // namespace runsdk::agent
