#include "store/vault.h"

#include <filesystem>
#include <limits>
#include <utility>

#include "base/text/encoding.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

using Mode = Store::Mode;

constexpr char kPublicKey[] = "public key";

std::string SecretName(const std::string& key_id) { return "secret " + key_id; }

Key KeyBeside(Store& store) {
  const bool in_use = store.Transact(Mode::kRead, [&] { return store.IsInUse(); });
  // Resolve links, so that every path to the database finds the same key file.
  return LoadKeyFile(std::filesystem::canonical(store.name()).string() + ".key", !in_use);
}

Vault::ReceiptKeys KeysFrom(const std::string& secret) {
  return {.signing = SigningKey(HmacSha256(secret, "runsdk receipts sign")),
          .sealing = Keyring({Key::FromHex(ToHex(HmacSha256(secret, "runsdk receipts seal")))})};
}

}  // namespace

Vault::Vault(Store store, const std::vector<Key>& keys, std::function<Millis()> clock)
    : store_(std::move(store)),
      keys_(keys.empty() ? std::vector{KeyBeside(store_)} : keys),
      clock_(std::move(clock)) {
  // When a new key is listed with an old one, seal the store's secret under it too, so that the old
  // key can be dropped.
  std::optional<std::string> secret;
  bool shared = true;
  if (keys.size() > 1) Read([&] { secret = FindSecret(shared); });
  if (secret && !shared) store_.Transact(Mode::kDurableWrite, [&] { ShareSecret(*secret); });
}

const Vault::ReceiptKeys& Vault::receipt_keys() {
  if (receipt_keys_) return *receipt_keys_;
  std::optional<ReceiptKeys> keys;
  const auto find = [&] {
    bool shared = true;
    const std::optional<std::string> secret = FindSecret(shared);
    const std::string known = PublicKeyOf(store_);
    if (!secret && !known.empty()) {
      throw Error(code::kUnknownKey,
                  "the store was sealed with a key that this runtime does not have; to bring in a "
                  "new key, list it together with the old one");
    }
    if (secret && ToHex(keys.emplace(KeysFrom(*secret)).signing.PublicKey()) != known)
      throw Damaged(kPublicKey);
  };
  const auto find_or_make = [&] {
    find();
    if (keys) return;
    const std::string secret = RandomBytes(32);
    store_.PutSetting(kPublicKey, ToHex(keys.emplace(KeysFrom(secret)).signing.PublicKey()));
    ShareSecret(secret);
  };
  Read(find);
  if (!keys) store_.Transact(Mode::kDurableWrite, find_or_make);
  return receipt_keys_.emplace(std::move(keys).value());
}

void Vault::ForgetOtherKeys() {
  Write(true, [&] {
    bool shared = true;
    const std::optional<std::string> secret = FindSecret(shared);
    if (!secret)
      throw Error(code::kUnknownKey, "the store has forgotten every key of this runtime");
    if (!shared) ShareSecret(*secret);
    const std::string start = SecretName("");
    for (const std::string& name : store_.SettingNames()) {
      if (name.starts_with(start) && !keys_.Split().contains(name.substr(start.size())))
        store_.DeleteSetting(name);
    }
  });
}

// Returns the store's secret. Clears `shared` if any of our keys has no sealed copy of it.
std::optional<std::string> Vault::FindSecret(bool& shared) {
  std::optional<std::string> secret;
  for (const auto& [id, key] : keys_.Split()) {
    const std::optional<std::string> sealed = store_.FindSetting(SecretName(id));
    shared &= sealed.has_value();
    if (!sealed) continue;
    secret = key.Open(SecretName(id), *sealed, "the store");
    if (!secret) throw Damaged("signing key");
  }
  return secret;
}

void Vault::ShareSecret(const std::string& secret) {
  for (const auto& [id, key] : keys_.Split())
    store_.PutSetting(SecretName(id), key.Seal(SecretName(id), secret));
}

Value Vault::Open(const Keyring& keys, const std::string& context, const std::string& sealed) {
  auto text = keys.Open(context, sealed, "the " + context);
  if (!text) throw Damaged(context);
  return Value::Parse(std::move(*text), Value::kMaxDepth, std::numeric_limits<int64_t>::max() / 2);
}

std::string PublicKeyOf(Store& store) { return store.FindSetting(kPublicKey).value_or(""); }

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
