#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/records.h"

namespace runsdk::server {

// What a route asks of whoever comes.
enum class Permission : uint8_t { kNone, kView, kRun, kDecide, kRunOrDecide, kAdminister };

struct Identity {
  // The principal of their runs, and the `by` of their decisions.
  std::string name{};
  // At least one of runner, approver, viewer and admin. Any other is for policies.
  std::vector<std::string> roles{};
  // None: every scope.
  std::optional<std::string> scope{};

  bool Has(Permission permission) const;
  // Throws INVALID_OPTION.
  void Check() const;
  // Where their runs and apps are.
  std::string home() const { return scope.value_or(""); }
};
RUNSDK_STRUCT(Identity, name, roles, scope)

// The store has only a hash of its secret.
struct AccessToken {
  // A link can be used once, for nothing but to sign in, and a browser is what comes of that.
  enum class Kind : uint8_t { kToken, kLink, kBrowser };

  std::string id{};
  Kind kind = Kind::kToken;
  Identity who{};
  Time created_at{};
  Time expires_at{};

  Value ToValue() const;
};
RUNSDK_ENUM(AccessToken::Kind, "token", "link", "browser")
RUNSDK_STRUCT(AccessToken, id, kind, who, created_at, expires_at)

// What the tokens of a user do not tell. A user who has neither has no record.
enum class UserStatus : uint8_t { kRevoked, kProxied };
RUNSDK_ENUM(UserStatus, "revoked", "proxied")

// Each method blocks, and asks the store, so that a revocation holds at once on every server.
class Tokens {
 public:
  static constexpr int64_t kSessionMs = int64_t{7} * 24 * 3600 * 1000;

  struct Issued {
    std::string secret;
    AccessToken token;
  };

  explicit Tokens(Runtime& runtime)
      : tokens_(runtime, "serve tokens"),
        sessions_(runtime, "serve sessions"),
        statuses_(runtime, "serve users") {}

  Issued Create(const Identity& who, int64_t lasts_ms,
                AccessToken::Kind kind = AccessToken::Kind::kToken) const;
  // Oldest first.
  std::vector<AccessToken> List() const;
  // The one with this id, or all with this name, and their sessions. Throws if those are of several
  // scopes. It revokes the user's access too, unless an id leaves them another way to their apps.
  std::vector<AccessToken> Revoke(const std::string& id_or_name,
                                  const std::optional<std::string>& scope) const;

  // A user's access is revoked until they get a token, use a link or come through the proxy. That
  // their tokens expire, or that they never had one, does not revoke it.
  void RevokeAccess(const std::string& scope, const std::string& name) const;
  bool IsRevoked(const std::string& scope, const std::string& name) const;
  void NoteProxied(const Identity& who) const;

  std::optional<AccessToken> Find(const std::string& secret) const;
  std::optional<AccessToken> FindBySession(const std::string& session) const;

  // Takes the secret of a token or a link, and gives that of a session.
  std::optional<std::string> OpenSession(const std::string& secret) const;
  void CloseSession(const std::string& session) const;

 private:
  std::optional<UserStatus> StatusOf(const std::string& key) const;
  void Readmit(const Identity& who) const;

  Space<AccessToken> tokens_;
  // Each has the key of its token.
  Space<std::string> sessions_;
  Space<UserStatus> statuses_;
};

}  // namespace runsdk::server
