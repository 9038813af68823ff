#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>

#include "runsdk/runsdk.h"

namespace runsdk::cli {

// Whether it is a login that FinishMcpLogin ends.
bool IsOauthLogin(const Request& request);

inline bool IsSameLogin(const Request& a, const Request& b) {
  return a.kind == RequestKind::kAuth && b.kind == a.kind && b.details == a.details;
}
// `decision`, for each request of that run that waits for the same login.
std::vector<Decision> ForSameLogin(Runtime& runtime, const Request& request, Decision decision);

// Takes the browser when it comes back from a login, on the loopback port that the request names.
class LoginListener {
 public:
  explicit LoginListener(const Request& request);
  ~LoginListener();
  LoginListener(const LoginListener&) = delete;
  LoginListener& operator=(const LoginListener&) = delete;

  // Not if the browser is sent elsewhere, or the port is taken.
  bool listens() const { return socket_ >= 0; }

  // Finishes the login, and gives true. With `pasted`, the address may also come on standard input.
  // Throws LOGIN_FAILED.
  bool Await(Runtime& runtime, bool pasted, std::chrono::minutes patience,
             const std::stop_token& stop) const;

 private:
  bool Serve(Runtime& runtime, int connection) const;

  // What tells the address of this login from any other.
  std::string state_;
  int socket_ = -1;
};

}  // namespace runsdk::cli
