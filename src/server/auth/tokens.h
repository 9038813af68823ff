#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/records.h"

namespace runsdk::server {

// What a route requires of its user.
enum class Permission : uint8_t {
  kNone,
  kView,
  kRun,
  // Like kRun, but the role mcp has it too, and the user must send a bearer token. A cookie or a
  // proxy's headers do not count.
  kRunByMcp,
  kDecide,
  kRunOrDecide,
  kAdminister,
};

struct Identity {
  // The principal of the user's runs, and the `by` of the user's decisions.
  std::string name{};
  // Must include mcp, runner, approver, viewer or admin. Any other role matters only to policies.
  std::vector<std::string> roles{};
  // If not set, the user has access to every scope.
  std::optional<std::string> scope{};

  bool Has(Permission permission) const;
  // Throws INVALID_OPTION if the name, the roles or the scope are not valid.
  void Check() const;
  // The scope of the user's own runs and apps.
  std::string home() const { return scope.value_or(""); }
};
RUNSDK_STRUCT(Identity, name, roles, scope)

// The record of a token. The store has only a hash of the token's secret.
struct AccessToken {
  // A kLink can be used only once, and only to sign in. Signing in turns it into a kBrowser, which
  // only that browser's session can use. Signing in through an OpenID provider also makes a
  // kBrowser.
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

// Says how a user was authenticated, without the secret, so that a server can check later whether
// that still holds. One member is set.
struct Credential {
  // The key of the record of a session, or of a token.
  std::optional<std::string> session{};
  std::optional<std::string> token{};
  // The user that a trusted proxy named.
  std::optional<Identity> proxied{};
};
RUNSDK_STRUCT(Credential, session, token, proxied)

// What a user's tokens do not show: that the user's access was revoked, or that the user comes
// through a proxy. Other users have no such record.
enum class UserStatus : uint8_t { kRevoked, kProxied };
RUNSDK_ENUM(UserStatus, "revoked", "proxied")

// The tokens and sessions in the store. Each method blocks and nothing is cached, so that a
// revocation takes effect at once on every server.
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
  // Returns the oldest token first.
  std::vector<AccessToken> List() const;
  // Revokes the token with this id, or all tokens with this name, and their sessions. Throws if the
  // tokens belong to several scopes. A name also revokes the user's access. An id does so only if
  // the token was the user's last way to reach their apps.
  std::vector<AccessToken> Revoke(const std::string& id_or_name,
                                  const std::optional<std::string>& scope) const;

  // A user's access stays revoked until the user gets a token, signs in, or comes through the
  // proxy. A user whose tokens have expired, or who never had a token, does not count as revoked.
  void RevokeAccess(const std::string& scope, const std::string& name) const;
  bool IsRevoked(const std::string& scope, const std::string& name) const;
  void NoteProxied(const Identity& who) const;
  bool IsProxied(const std::string& scope, const std::string& name) const;

  std::optional<AccessToken> Find(const std::string& secret) const;
  std::optional<AccessToken> FindLink(const std::string& secret) const;
  std::optional<AccessToken> FindBySession(const std::string& session) const;
  // Returns nothing once the session has ended, or the token or the user's access is revoked.
  std::optional<Identity> HolderOf(const Credential& credential) const;

  // Exchanges the secret of a token or a link for the secret of a new session.
  std::optional<std::string> OpenSession(const std::string& secret) const;
  // Returns the secret of a new session for a user whom the caller has authenticated.
  std::string OpenSessionFor(const Identity& who, int64_t lasts_ms) const;
  void CloseSession(const std::string& session) const;

  // Records the owner of the records that have none, as the items of store format 1 do.
  void RecordOwners() const;

 private:
  std::optional<UserStatus> StatusOf(const std::string& key) const;
  void Readmit(const Identity& who) const;
  std::optional<AccessToken> FindOfKind(const std::string& secret, AccessToken::Kind kind) const;

  Space<AccessToken> tokens_;
  // Each session holds the key of its token.
  Space<std::string> sessions_;
  // A kRevoked belongs to nobody, because erasing it would give the access back.
  Space<UserStatus> statuses_;
};

}  // namespace runsdk::server
