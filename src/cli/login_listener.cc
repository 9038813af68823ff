#include "cli/login_listener.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <iostream>
#include <memory>

namespace runsdk::cli {
namespace {

// As it stands in the query, not decoded.
std::string FieldOf(const std::string& url, const std::string& name) {
  const size_t mark = std::min(url.find("&" + name + "="), url.find("?" + name + "="));
  if (mark == std::string::npos) return "";
  const size_t start = mark + name.size() + 2;
  return url.substr(start, url.find_first_of("&# \r\n", start) - start);
}

uint16_t LoopbackPort(std::string_view redirect) {
  uint16_t port = 0;
  for (const std::string_view start : {"http%3A%2F%2F127.0.0.1%3A", "http%3A%2F%2Flocalhost%3A"}) {
    if (redirect.starts_with(start))
      std::from_chars(redirect.data() + start.size(), redirect.data() + redirect.size(), port);
  }
  return port;
}

}  // namespace

bool IsOauthLogin(const Request& request) {
  return request.kind == RequestKind::kAuth &&
         !FieldOf(TextIn(request.details, "url"), "code_challenge").empty();
}

std::vector<Decision> ForSameLogin(Runtime& runtime, const Request& request, Decision decision) {
  std::vector<Decision> decisions;
  for (const Request& one : runtime.Get(request.run_id).get().requests) {
    decision.request_id = one.id;
    if (IsSameLogin(one, request)) decisions.push_back(decision);
  }
  return decisions;
}

LoginListener::LoginListener(const Request& request) {
  const std::string url = TextIn(request.details, "url");
  state_ = FieldOf(url, "state");
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(LoopbackPort(FieldOf(url, "redirect_uri"))),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (address.sin_port == 0) return;
  socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const int yes = 1;
  setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (bind(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket_, 16) != 0)
    close(std::exchange(socket_, -1));
}

LoginListener::~LoginListener() {
  if (listens()) close(socket_);
}

bool LoginListener::Await(Runtime& runtime, bool pasted, std::chrono::minutes patience,
                          const std::stop_token& stop) const {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while ((pasted || listens()) && !stop.stop_requested() &&
         std::chrono::steady_clock::now() < deadline) {
    std::array<pollfd, 2> ready{
        {{.fd = socket_, .events = POLLIN}, {.fd = pasted ? STDIN_FILENO : -1, .events = POLLIN}}};
    poll(ready.data(), ready.size(), 100);
    if (std::string line; ready[1].revents != 0) {
      pasted = static_cast<bool>(std::getline(std::cin, line));
      if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
      if (FieldOf(line, "state") != state_)
        throw Error(code::kLoginFailed, "that is not the address at which this login ended");
      FinishMcpLogin(runtime, line, stop);
      return true;
    }
    const int connection =
        ready[0].revents != 0 ? accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC) : -1;
    if (connection < 0) continue;
    const std::shared_ptr<void> closer(nullptr, [connection](void*) { close(connection); });
    if (Serve(runtime, connection)) return true;
  }
  return false;
}

bool LoginListener::Serve(Runtime& runtime, int connection) const {
  // A browser opens connections that it never uses.
  const timeval patience{.tv_sec = 1, .tv_usec = 0};
  setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  std::string head;
  std::array<char, 8192> buffer{};
  for (int reads = 0; reads < 8 && head.find("\r\n\r\n") == std::string::npos; ++reads) {
    const ssize_t count = read(connection, buffer.data(), buffer.size());
    if (count <= 0) return false;
    head.append(buffer.data(), static_cast<size_t>(count));
  }
  const auto answer = [&](const std::string& status, const std::string& text) {
    const std::string page =
        "HTTP/1.1 " + status +
        "\r\nContent-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: "
        "nosniff\r\nConnection: close\r\n\r\n" +
        text + "\n";
    send(connection, page.data(), page.size(), MSG_NOSIGNAL);
  };
  const std::string target = head.substr(0, head.find(" HTTP/"));
  if (FieldOf(target, "state") != state_) {
    answer("404 Not Found", "This is not the login that runsdk waits for.");
    return false;
  }
  auto login = Result<McpLogin>::Of([&] { return FinishMcpLogin(runtime, target); });
  login.ok() ? answer("200 OK", "You are logged in. You can close this page.")
             : answer("400 Bad Request", "The login failed.");
  login.value();
  return true;
}

}  // namespace runsdk::cli
