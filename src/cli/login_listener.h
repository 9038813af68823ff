#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/net/listener.h"
#include "runsdk/runsdk.h"

namespace runsdk::cli {

// Whether the request asks for an OAuth login, which FinishMcpLogin completes.
bool IsOauthLogin(const Request& request);

inline bool IsSameLogin(const Request& a, const Request& b) {
  return a.kind == RequestKind::kAuth && b.kind == a.kind && b.details == a.details;
}
// Returns a copy of `decision` for each request of the same run that waits for the same login.
std::vector<Decision> ForSameLogin(Runtime& runtime, const Request& request, Decision decision);

// Receives the browser's redirect at the end of a login, on the loopback port that the request
// names.
class LoginListener {
 public:
  explicit LoginListener(const Request& request);

  // False if the browser is redirected to another host, or if the port is taken.
  bool listens() const { return listener_ != nullptr; }

  // Waits for the redirect, completes the login and returns true. Returns false after `patience`,
  // or when stopped. With `pasted`, the address may also come on standard input. Throws
  // LOGIN_FAILED.
  bool Await(Runtime& runtime, bool pasted, std::chrono::minutes patience,
             const std::stop_token& stop) const;

 private:
  struct Redirect {
    std::string target;
    std::shared_ptr<internal::Exchange> exchange;
  };

  // The OAuth `state`, which distinguishes the redirect of this login from any other.
  std::string state_;
  std::unique_ptr<internal::Listener> listener_;
  // Is declared last, since an Exchange must be destroyed before its listener.
  std::shared_future<Redirect> redirect_;
};

}  // namespace runsdk::cli
