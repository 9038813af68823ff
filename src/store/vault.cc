#include "store/vault.h"

#include <filesystem>
#include <limits>
#include <utility>

#include "base/text/encoding.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

constexpr char kPublicKey[] = "public key";
constexpr char kSigningKey[] = "signing key";

std::string SecretName(const std::string& key_id) { return "secret " + key_id; }

Vault::OwnKeys KeysFrom(const std::string& secret) {
  return {.first_signing = SigningKey(HmacSha256(secret, "runsdk receipts sign")),
          .sealing = Keyring({Key::FromHex(ToHex(HmacSha256(secret, "runsdk receipts seal")))}),
          .naming = HmacSha256(secret, "runsdk names")};
}

void AskSettings(sql::Database& database, std::map<std::string, std::string>& settings) {
  database.Ask("SELECT name, value FROM settings", {},
               [&settings](const sql::Row& row) { settings[row.Bytes(0)] = row.Bytes(1); });
}

std::string OpenSigningSeed(const Keyring& keys, const std::string& sealed) {
  std::optional<std::string> seed = keys.Open(kSigningKey, sealed, "the store's signing key");
  if (!seed) throw Damaged(kSigningKey);
  return std::move(*seed);
}

}  // namespace

Vault::Vault(const std::string& location, const Store::Opening& opening,
             const std::vector<Key>& keys, std::function<Millis()> clock)
    : store_(location, opening), keys_(KeysOr(keys)), clock_(std::move(clock)) {
  // When a new key is listed with an old one, seal the store's secret under it too, so that the old
  // key can be dropped.
  bool shared = true;
  const auto secret = keys.size() > 1 ? FindSecret(ReadSettings(), shared) : std::nullopt;
  if (secret && !shared)
    ChangeSettings(
        [&](sql::Database& database, const Settings&) { ShareSecret(database, *secret); });
}

std::vector<Key> Vault::KeysOr(const std::vector<Key>& given) {
  if (!given.empty()) return given;
  if (store_.is_in_memory()) return {Key::Generate()};
  const bool in_use =
      !ReadSettings().empty() || !store_.Texts({.text = "SELECT id FROM runs LIMIT 1"}).empty();
  // Resolve links, so that every path to the database finds the same key file.
  key_file_ = std::filesystem::canonical(store_.name()).string() + ".key";
  return {LoadKeyFile(key_file_, !in_use)};
}

bool Vault::Transact(sql::Mode mode, Locking locking,
                     const std::function<void(Transaction&)>& work) {
  own_keys();
  // The last try holds the controls, so that a series of revocations cannot keep it from ending.
  for (const bool holds_controls : {false, false, true}) {
    std::optional<Transaction> transaction;
    const bool committed = store_.Transact(mode, [&](sql::Database& database) {
      work(transaction.emplace(*this, database, mode, locking, holds_controls));
      transaction->Send();
    });
    if (committed && on_commit_) on_commit_(transaction.value().leftovers());
    if (committed || locking == Locking::kAssume) return committed;
  }
  throw std::logic_error("a transaction without assumptions was refused");
}

void Vault::Consult(const std::function<void(Transaction&)>& want,
                    const std::function<void(Transaction&)>& use) {
  own_keys();
  std::optional<Transaction> reading;
  store_.Transact(sql::Mode::kRead, [&](sql::Database& database) {
    want(reading.emplace(*this, database, sql::Mode::kRead, Locking::kWait, false));
    reading->Fetch();
  });
  reading.value().Detach();
  use(reading.value());
}

Vault::Settings Vault::ReadSettings() {
  Settings settings;
  store_.Read([&](sql::Database& database) { AskSettings(database, settings); });
  return settings;
}

// This cannot use Write, which needs the keys that the settings hold.
void Vault::ChangeSettings(const std::function<void(sql::Database&, const Settings&)>& change) {
  Settings settings;
  store_.Transact(sql::Mode::kDurableWrite, [&](sql::Database& database) {
    database.Lock({LockNumber(LockKind::kChain, "")}, /*shared=*/false);
    AskSettings(database, settings);
    CheckVersion(database, database.Version(), store_.known_version());
    change(database, settings);
  });
}

const Vault::OwnKeys& Vault::own_keys() {
  if (const std::scoped_lock lock(mutex_); own_keys_) return *own_keys_;
  std::optional<OwnKeys> keys = FindOwnKeys(ReadSettings());
  if (!keys) {
    ChangeSettings([&](sql::Database& database, const Settings& settings) {
      keys = FindOwnKeys(settings);
      if (keys) return;
      const std::string secret = RandomBytes(32);
      PutSetting(database, kPublicKey,
                 ToHex(keys.emplace(KeysFrom(secret)).first_signing.PublicKey()));
      ShareSecret(database, secret);
    });
  }
  const std::scoped_lock lock(mutex_);
  return own_keys_ ? *own_keys_ : own_keys_.emplace(std::move(keys).value());
}

std::optional<Vault::OwnKeys> Vault::FindOwnKeys(const Settings& settings) const {
  bool shared = true;
  const std::optional<std::string> secret = FindSecret(settings, shared);
  const auto known = settings.find(kPublicKey);
  if (!secret && known == settings.end()) return std::nullopt;
  if (!secret) {
    throw Error(code::kUnknownKey,
                "the store was sealed with a key that this runtime does not have; to bring in a "
                "new key, list it together with the old one");
  }
  OwnKeys keys = KeysFrom(*secret);
  if (known == settings.end() || ToHex(keys.first_signing.PublicKey()) != known->second)
    throw Damaged(kPublicKey);
  return keys;
}

std::string Vault::NameOf(std::initializer_list<std::string_view> parts, size_t bytes) {
  return ToHex(HmacSha256(own_keys().naming, Digest(parts)).substr(0, bytes));
}

void Vault::ForgetOtherKeys() {
  own_keys();
  ChangeSettings([&](sql::Database& database, const Settings& settings) {
    bool shared = true;
    const std::optional<std::string> secret = FindSecret(settings, shared);
    if (!secret)
      throw Error(code::kUnknownKey, "the store has forgotten every key of this runtime");
    if (!shared) ShareSecret(database, *secret);
    const std::string start = SecretName("");
    for (const auto& [name, value] : settings) {
      if (name.starts_with(start) && !keys_.Split().contains(name.substr(start.size())))
        database.Run("DELETE FROM settings WHERE name = ?", {name});
    }
  });
}

void Vault::ResealControls() {
  ChangeSettings([&](sql::Database& database, const Settings& settings) {
    if (const auto sealed = settings.find(kSigningKey); sealed != settings.end())
      PutSetting(database, kSigningKey,
                 keys_.Seal(kSigningKey, OpenSigningSeed(keys_, sealed->second)));
    database.Run("UPDATE controls SET stamp = ? WHERE id = 1", {RandomStamp()});
  });
}

// The seed is sealed with the application's key. Someone who once had the store's secret therefore
// cannot read it after that key has been rotated too.
SigningKey Vault::ReplaceSigningKey(Transaction& transaction) {
  const std::string seed = RandomBytes(32);
  transaction.Later([sealed = keys_.Seal(kSigningKey, seed)](sql::Database& database) {
    PutSetting(database, kSigningKey, sealed);
  });
  transaction.ChangeControls();
  return SigningKey(seed);
}

// Returns the store's secret. Clears `shared` if any of our keys has no sealed copy of it.
std::optional<std::string> Vault::FindSecret(const Settings& settings, bool& shared) const {
  std::optional<std::string> secret;
  for (const auto& [id, key] : keys_.Split()) {
    const auto sealed = settings.find(SecretName(id));
    shared &= sealed != settings.end();
    if (sealed == settings.end()) continue;
    secret = key.Open(SecretName(id), sealed->second, "the store");
    if (!secret) throw Damaged(kSigningKey);
  }
  return secret;
}

void Vault::ShareSecret(sql::Database& database, const std::string& secret) const {
  for (const auto& [id, key] : keys_.Split())
    PutSetting(database, SecretName(id), key.Seal(SecretName(id), secret));
}

std::shared_ptr<const Controls> Vault::controls() {
  const std::scoped_lock lock(mutex_);
  return controls_;
}

std::shared_ptr<const Controls> Vault::LoadControls() {
  own_keys();
  std::shared_ptr<const Controls> loaded;
  store_.Transact(sql::Mode::kRead,
                  [&](sql::Database& database) { loaded = LoadControls(database); });
  return loaded;
}

// The stamp is read first. If the rest is newer, the stamp is already out of date, and so the copy
// will be loaded again.
std::shared_ptr<const Controls> Vault::LoadControls(sql::Database& database) {
  const auto loaded = std::make_shared<Controls>();
  std::optional<std::string> sealed_seed;
  database.Ask("SELECT stamp FROM controls WHERE id = 1", {},
               [&](const sql::Row& row) { loaded->stamp = row.Integer(0).value_or(0); });
  sql::AskEach<RevocationRow>(database, {}, [&](const RevocationRow& row) {
    loaded->revocations.emplace(row.target, row);
  });
  AskSetting(database, kSigningKey, sealed_seed);
  database.Flush();
  if (loaded->stamp < 0) throw Damaged("table of controls");
  loaded->signing_key = Result<SigningKey>::Of([&] {
    return sealed_seed ? SigningKey(OpenSigningSeed(keys_, *sealed_seed))
                       : own_keys().first_signing;
  });
  const std::scoped_lock lock(mutex_);
  return controls_ = loaded;
}

Value Vault::Open(const Keyring& keys, const std::string& context, const std::string& sealed) {
  auto text = keys.Open(context, sealed, "the " + context);
  if (!text) throw Damaged(context);
  return Parse(std::move(*text));
}

Value Vault::Parse(std::string text) {
  return Value::Parse(std::move(text), Value::kMaxDepth, std::numeric_limits<int64_t>::max() / 2);
}

std::string FirstPublicKeyOf(Store& store) { return store.FindSetting(kPublicKey).value_or(""); }

Error Damaged(const std::string& what) {
  return {code::kInvalidStore, "the store is damaged: its " + what + " is not as it was written"};
}

void CheckPageLimit(std::optional<int64_t> limit) {
  if (limit.value_or(0) < 0) throw Error(code::kInvalidOption, "the limit must not be negative");
}

void CheckScope(const Access& access, const std::string& scope, const char* what) {
  if (!access.scope || *access.scope == scope) return;
  throw Error(code::kWrongScope, std::string("the ") + what + " does not belong to the scope \"" +
                                     Excerpt(*access.scope, 100) + "\"");
}

}  // namespace runsdk::internal
