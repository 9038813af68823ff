#pragma once

#include <array>
#include <stop_token>
#include <string>

#include "base/net/http_client.h"
#include "capabilities/mcp/cancellable_lock.h"
#include "capabilities/mcp/oauth_discovery.h"
#include "runsdk/mcp.h"

namespace runsdk::internal::mcp {

// Whose tokens.
struct Identity {
  std::string scope{};
  std::string principal{};

  Owner ToOwner() const { return {.scope = scope, .principal = principal}; }
  auto operator<=>(const Identity&) const = default;
};
RUNSDK_STRUCT(Identity, scope, principal)

// Who we are to an authorization server.
struct OauthClient {
  std::string id{};
  std::string secret{};
  // How it proves that to the token endpoint.
  std::string method{};
  // If it registered itself, the name of the secret that it is kept as.
  std::optional<std::string> kept_as{};
};
RUNSDK_STRUCT(OauthClient, id, secret, method, kept_as)

// The OAuth logins to one server. All that it knows is among the runtime's secrets, so any process
// can go on where another left off. Any thread may use it, and all of it blocks.
class Logins {
 public:
  Logins(Runtime& runtime, HttpClient& http, const McpServer& server)
      : runtime_(runtime), http_(http), server_(server) {}

  // Empty if there is none. One that has expired, or is the `rejected` one, is refreshed first.
  std::string Token(const Identity& who, const std::string& rejected, const std::stop_token& stop);
  // Whether the store has tokens of `who`, usable or not.
  bool HasTokens(const Identity& who) const;
  // Gives the address for the person, or nothing if they have granted all that the server asks for
  // and that was not enough, or if it wants more than `oauth.scopes`. Throws LOGIN_FAILED.
  std::optional<std::string> Begin(const Identity& who, const Trouble& challenge,
                                   const std::stop_token& stop);

 private:
  // A refresh token is good for one use, so those of an identity take turns.
  struct RefreshState {
    CancellableLock lock;
    // The last that was refused.
    std::string refused;
  };

  std::string IdOf(const Identity& who) const;
  RefreshState& RefreshStateOf(const std::string& id);
  OauthClient ClientFor(const LoginPlace& place, const std::stop_token& stop);
  OauthClient Register(const LoginPlace& place, const std::stop_token& stop);

  Runtime& runtime_;
  HttpClient& http_;
  const McpServer& server_;
  std::array<RefreshState, 16> refresh_states_;
};

}  // namespace runsdk::internal::mcp
