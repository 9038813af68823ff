#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/net/address.h"
#include "server/auth/throttle.h"
#include "server/auth/tokens.h"
#include "server/http.h"

namespace runsdk::server {

struct AccessOptions {
  // How browsers reach it, as in "https://inbox.example.com", if not by its address.
  std::string url{};
  // Addresses or networks.
  std::vector<std::string> proxies{};
  int64_t requests_per_second = 200;
};

// Decides who comes, and whether they may. Each method that refuses throws an HttpError.
class AccessControl {
 public:
  // Throws INVALID_OPTION.
  AccessControl(Runtime& runtime, const AccessOptions& options, int port);

  // Refuses a name that another site may have pointed at this server.
  void CheckHost(const Incoming& incoming) const;
  // Refuses what the page of another origin has sent, such as that of an app.
  void CheckOrigin(const Incoming& incoming) const;
  // Those that a browser may know this server by.
  std::vector<std::string> OriginsOf(const Incoming& incoming) const;

  // Blocks.
  std::optional<Identity> Identify(const Incoming& incoming) const;
  // Blocks. It gives nobody for a route that needs nothing, and counts against no rate for it.
  Identity Admit(const Incoming& incoming, Permission permission);
  // For such a route. Many may share an address, so that is only for what has no better key.
  void Charge(const std::string& key) { throttle_.Pass(key); }
  void ChargeAddress(const Incoming& incoming);

  std::string SessionOf(const Incoming& incoming) const;
  // The value of a Set-Cookie. Without a session, it removes the cookie.
  std::string CookieFor(const std::string& session) const;

  const Tokens& tokens() const { return tokens_; }
  const std::string& url() const { return url_; }

 private:
  bool IsFromProxy(const Incoming& incoming) const;

  const Tokens tokens_;
  const std::string url_;
  const std::string cookie_name_;
  std::vector<internal::Network> proxies_;
  Throttle throttle_;
};

// Differs for any two that are not one person in one scope.
std::string KeyOf(const Identity& who);

}  // namespace runsdk::server
