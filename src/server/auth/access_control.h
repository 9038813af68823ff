#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/net/address.h"
#include "server/auth/app_origins.h"
#include "server/auth/oidc_options.h"
#include "server/auth/throttle.h"
#include "server/auth/tokens.h"
#include "server/http.h"

namespace runsdk::server {

class Oidc;

struct AccessOptions {
  // The URL at which browsers reach the server, such as "https://inbox.example.com". Empty if they
  // use its address.
  std::string url{};
  // The wildcard domain under which each app has its origin, or "none". If it is empty, apps have
  // origins under localhost, unless the server has a URL or listens on another address.
  std::string app_domain{};
  // The addresses or networks of the proxies whose X-Forwarded headers are trusted.
  std::vector<std::string> proxies{};
  int64_t requests_per_second = 200;
  std::optional<OidcOptions> oidc{};
};

// Finds out who sent an HTTP request, and checks their permissions and their rate. A method that
// refuses the HTTP request throws an HttpError.
class AccessControl {
 public:
  // `local_url` is where the server listens, with its port. Throws INVALID_OPTION if the URL or a
  // proxy in the options is not valid.
  AccessControl(Runtime& runtime, const AccessOptions& options, const std::string& local_url);
  ~AccessControl();
  AccessControl(const AccessControl&) = delete;
  AccessControl& operator=(const AccessControl&) = delete;

  // Refuses an unknown Host header, since another site may have pointed its own name at this server
  // (DNS rebinding).
  void CheckHost(const Incoming& incoming) const;
  // Refuses an HTTP request from a page of another origin, such as the page of an app.
  void CheckOrigin(const Incoming& incoming) const;
  // The origins under which a browser may know this server.
  std::vector<std::string> OriginsOf(const Incoming& incoming) const;

  // Returns the user that a token, a trusted proxy or a session cookie names. Blocks. The
  // route's permission decides which of these count, but is not checked.
  std::optional<Identity> Identify(const Incoming& incoming,
                                   Permission permission = Permission::kView) const;
  // Returns the user, after checking their rate and permission. Blocks. For Permission::kNone, it
  // returns an empty identity and charges no rate limit.
  Identity Admit(const Incoming& incoming, Permission permission);
  // Like Admit, for a user who has been authenticated in another way.
  void AdmitKnown(const Identity& who, Permission permission);
  // Returns what made Admit take `incoming` as sent by `who`.
  Credential CredentialOf(const Incoming& incoming, const Identity& who) const;
  // Returns the WWW-Authenticate header for a 401 from Admit.
  std::string Challenge(const Incoming& incoming, Permission permission) const;
  // A route with Permission::kNone charges a rate limit itself. Many users may share an address, so
  // use ChargeAddress only if there is no better key.
  void Charge(const std::string& key) { throttle_.Pass(key); }
  void ChargeAddress(const Incoming& incoming);

  std::string SessionOf(const Incoming& incoming) const;
  // Returns the value for a Set-Cookie header. An empty session removes the cookie.
  std::string CookieFor(const std::string& session) const;
  // A second cookie ties a sign-in through the provider to the browser that began it. The secret is
  // empty if the browser has none.
  std::string SignInSecretOf(const Incoming& incoming) const;
  std::string SignInCookieFor(const std::string& secret) const;

  // Null if the server has no OpenID provider.
  Oidc* oidc() const { return oidc_.get(); }
  const Tokens& tokens() const { return tokens_; }
  const std::string& url() const { return url_; }
  const AppOrigins& app_origins() const { return app_origins_; }

 private:
  bool IsFromProxy(const Incoming& incoming) const;
  // Like Identify, but throws an HttpError that says why there is no user.
  Identity Authenticate(const Incoming& incoming, Permission permission) const;

  const Tokens tokens_;
  const std::string url_;
  const AppOrigins app_origins_;
  const std::string cookie_name_;
  const std::unique_ptr<Oidc> oidc_;
  std::vector<internal::Network> proxies_;
  Throttle throttle_;
};

// Returns an empty string if the HTTP request has no such cookie.
std::string CookieOf(const Incoming& incoming, const std::string& name);

// Returns a key that is the same for two identities only if they have the same name and scope.
std::string KeyOf(const Identity& who);

}  // namespace runsdk::server
