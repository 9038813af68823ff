#include "server/auth/tokens.h"

#include <algorithm>

#include "server/auth/hashes.h"
#include "server/http.h"

namespace runsdk::server {
namespace {

std::string KeyOfUser(const std::string& scope, const std::string& name) {
  return HashOf(Value::Array({scope, name}).text());
}

// A token for all scopes is no tenant's data. Erasing the default scope must not lock the admins
// out.
Owner OwnerOfToken(const AccessToken& token) {
  return token.who.scope ? Owner{.scope = token.who.scope, .principal = token.who.name} : Nobody();
}

// A script that is sent to /mcp reaches its user's apps through the `apps` functions.
bool ReachesApps(const Identity& who) {
  return who.Has(Permission::kRunOrDecide) || who.Has(Permission::kRunByMcp);
}

bool ReachesApps(const AccessToken& token) {
  return token.kind != AccessToken::Kind::kLink && ReachesApps(token.who);
}

}  // namespace

bool Identity::Has(Permission permission) const {
  const auto is = [&](const char* role) { return std::ranges::count(roles, role) > 0; };
  if (permission == Permission::kNone || is("admin")) return true;
  if (permission == Permission::kRunByMcp) return is("mcp") || is("runner");
  if (permission == Permission::kRun) return is("runner");
  if (permission == Permission::kDecide) return is("approver");
  return permission != Permission::kAdminister &&
         (is("runner") || is("approver") || (permission == Permission::kView && is("viewer")));
}

void Identity::Check() const {
  const auto is_plain = [](const std::string& text) {
    return text.size() <= 200 && VisibleText(text) == text &&
           text.find_first_of("\t\n") == std::string::npos && !text.starts_with(' ') &&
           !text.ends_with(' ');
  };
  if (name.empty() || !is_plain(name) || !is_plain(home()) || !std::ranges::all_of(roles, is_plain))
    throw Error(code::kInvalidOption,
                "a name, a role and a scope are up to 200 bytes of plain text, with no space at "
                "either end");
  if (!Has(Permission::kView) && !Has(Permission::kRunByMcp))
    throw Error(code::kInvalidOption,
                "one of the roles must be mcp, runner, approver, viewer or admin");
}

Value AccessToken::ToValue() const {
  return Value::Object({{"id", id},
                        {"kind", kind},
                        {"name", who.name},
                        {"roles", who.roles},
                        {"scope", who.scope},
                        {"createdAt", FormatTime(created_at)},
                        {"expiresAt", FormatTime(expires_at)}});
}

Tokens::Issued Tokens::Create(const Identity& who, int64_t lasts_ms, AccessToken::Kind kind) const {
  static constexpr int64_t kLongestMs = int64_t{3650} * 24 * 3600 * 1000;
  who.Check();
  if (kind != AccessToken::Kind::kToken && !who.Has(Permission::kView))
    throw Error(code::kInvalidOption,
                "the role mcp cannot sign in, so it takes a token and no link");
  if (lasts_ms < 1 || lasts_ms > kLongestMs)
    throw Error(code::kInvalidOption, "a token lasts for more than no time, and at most 3650d");
  const std::string secret = "rsk_" + RandomHex();
  const AccessToken token{.id = "tok_" + RandomHex().substr(0, 16),
                          .kind = kind,
                          .who = who,
                          .created_at = WallTime(),
                          .expires_at = WallTime() + std::chrono::milliseconds(lasts_ms)};
  ItemChange change = tokens_.OwnedBy(OwnerOfToken(token)).Put(HashOf(secret), token);
  change.ttl_ms = lasts_ms;
  tokens_.Apply({change});
  if (kind != AccessToken::Kind::kLink) Readmit(who);
  return {.secret = secret, .token = token};
}

std::vector<AccessToken> Tokens::List() const {
  std::vector<AccessToken> all;
  std::ranges::transform(tokens_.Load(), std::back_inserter(all), &Record<AccessToken>::data);
  std::ranges::sort(all, {}, &AccessToken::created_at);
  return all;
}

std::vector<AccessToken> Tokens::Revoke(const std::string& id_or_name,
                                        const std::optional<std::string>& scope) const {
  std::vector<AccessToken> revoked;
  std::vector<ItemChange> changes;
  const std::vector<Record<AccessToken>> all = tokens_.Load();
  for (const auto& [key, version, token] : all) {
    if (token.id != id_or_name && token.who.name != id_or_name) continue;
    if (scope && token.who.home() != scope) continue;
    if (!revoked.empty() && revoked[0].who.home() != token.who.home())
      throw Error(code::kInvalidOption,
                  "that name has tokens in several scopes; say which with --scope");
    revoked.push_back(token);
    changes.push_back(tokens_.Remove(key));
  }
  if (revoked.empty()) return revoked;
  const AccessToken& first = revoked[0];
  const std::string user = KeyOfUser(first.who.home(), first.who.name);
  const auto is_left = [&](const Record<AccessToken>& one) {
    return one.data.id != first.id && one.data.who.name == first.who.name &&
           one.data.who.home() == first.who.home() && ReachesApps(one.data);
  };
  if (first.who.name == id_or_name || (ReachesApps(first) && std::ranges::none_of(all, is_left) &&
                                       StatusOf(user) != UserStatus::kProxied))
    changes.push_back(statuses_.Put(user, UserStatus::kRevoked));
  tokens_.Apply(changes);
  return revoked;
}

std::optional<UserStatus> Tokens::StatusOf(const std::string& key) const {
  const auto found = statuses_.Find(key);
  return found ? std::optional(found->data) : std::nullopt;
}

void Tokens::RevokeAccess(const std::string& scope, const std::string& name) const {
  statuses_.Apply({statuses_.Put(KeyOfUser(scope, name), UserStatus::kRevoked)});
}

bool Tokens::IsRevoked(const std::string& scope, const std::string& name) const {
  return StatusOf(KeyOfUser(scope, name)) == UserStatus::kRevoked;
}

bool Tokens::IsProxied(const std::string& scope, const std::string& name) const {
  return StatusOf(KeyOfUser(scope, name)) == UserStatus::kProxied;
}

void Tokens::NoteProxied(const Identity& who) const {
  const std::string user = KeyOfUser(who.home(), who.name);
  if (!who.Has(Permission::kRunOrDecide)) return;
  // RecordOwners cannot tell whose a kProxied is, so this read records the owner.
  const auto own = statuses_.OwnedBy({.scope = who.home(), .principal = who.name});
  const auto found = own.Find(user);
  if (!found || found->data != UserStatus::kProxied)
    own.Apply({own.Put(user, UserStatus::kProxied)});
}

void Tokens::Readmit(const Identity& who) const {
  if (ReachesApps(who) && IsRevoked(who.home(), who.name))
    statuses_.Apply({statuses_.Remove(KeyOfUser(who.home(), who.name))});
}

std::optional<AccessToken> Tokens::FindOfKind(const std::string& secret,
                                              AccessToken::Kind kind) const {
  const auto found = tokens_.Find(HashOf(secret));
  return found && found->data.kind == kind ? std::optional(found->data) : std::nullopt;
}

std::optional<AccessToken> Tokens::Find(const std::string& secret) const {
  return FindOfKind(secret, AccessToken::Kind::kToken);
}

std::optional<AccessToken> Tokens::FindLink(const std::string& secret) const {
  return FindOfKind(secret, AccessToken::Kind::kLink);
}

std::optional<AccessToken> Tokens::FindBySession(const std::string& session) const {
  const auto opened = sessions_.Find(HashOf(session));
  const auto found = opened ? tokens_.Find(opened->data) : std::nullopt;
  return found ? std::optional(found->data) : std::nullopt;
}

std::optional<Identity> Tokens::HolderOf(const Credential& credential) const {
  if (const std::optional<Identity>& who = credential.proxied)
    return IsRevoked(who->home(), who->name) ? std::nullopt : who;
  std::optional<std::string> key = credential.token;
  if (const auto opened = credential.session ? sessions_.Find(*credential.session) : std::nullopt)
    key = opened->data;
  const auto found = key ? tokens_.Find(*key) : std::nullopt;
  return found ? std::optional(found->data.who) : std::nullopt;
}

std::optional<std::string> Tokens::OpenSession(const std::string& secret) const {
  const auto found = tokens_.Find(HashOf(secret));
  if (!found) return std::nullopt;
  if (!found->data.who.Has(Permission::kView))
    throw Forbidden("a token with the role mcp works only on /mcp, and cannot sign in");
  std::string key = found->key;
  if (found->data.kind == AccessToken::Kind::kLink) {
    // It keeps its id, under a key whose secret nobody has.
    AccessToken token = found->data;
    token.kind = AccessToken::Kind::kBrowser;
    token.expires_at = WallTime() + std::chrono::milliseconds(kSessionMs);
    key = RandomHex();
    ItemChange kept = tokens_.OwnedBy(OwnerOfToken(token)).Put(key, token);
    kept.ttl_ms = kSessionMs;
    if (!tokens_.Apply({tokens_.Remove(found->key, found->version), kept})) return std::nullopt;
    Readmit(token.who);
  }
  std::string session = RandomHex();
  ItemChange change = sessions_.OwnedBy(OwnerOfToken(found->data)).Put(HashOf(session), key);
  change.ttl_ms = kSessionMs;
  sessions_.Apply({change});
  return session;
}

std::string Tokens::OpenSessionFor(const Identity& who, int64_t lasts_ms) const {
  const auto [secret, token] = Create(who, lasts_ms, AccessToken::Kind::kBrowser);
  std::string session = RandomHex();
  ItemChange change = sessions_.OwnedBy(OwnerOfToken(token)).Put(HashOf(session), HashOf(secret));
  change.ttl_ms = lasts_ms;
  sessions_.Apply({change});
  return session;
}

void Tokens::CloseSession(const std::string& session) const {
  const auto opened = sessions_.Find(HashOf(session));
  if (!opened) return;
  std::vector<ItemChange> changes{sessions_.Remove(opened->key)};
  if (const auto found = tokens_.Find(opened->data);
      found && found->data.kind == AccessToken::Kind::kBrowser)
    changes.push_back(tokens_.Remove(found->key));
  sessions_.Apply(changes);
}

void Tokens::RecordOwners() const {
  for (const Record<AccessToken>& token : tokens_.Load())
    tokens_.OwnedBy(OwnerOfToken(token.data)).RecordOwner({.key = token.key});
  for (const Record<std::string>& session : sessions_.Load()) {
    const auto token = tokens_.Find(session.data);
    sessions_.OwnedBy(token ? OwnerOfToken(token->data) : Nobody())
        .RecordOwner({.key = session.key});
  }
  for (const Record<UserStatus>& status : statuses_.Load()) {
    if (status.data == UserStatus::kRevoked) statuses_.RecordOwner({.key = status.key});
  }
}

}  // namespace runsdk::server
