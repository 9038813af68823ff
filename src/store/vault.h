#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/os/crypto.h"
#include "checkpoint/keyring.h"
#include "store/store.h"

namespace runsdk::internal {

// A store, with its keys and its clock.
class Vault {
 public:
  // They belong to the store, not to any sealing key, so receipts outlast a change of those.
  struct ReceiptKeys {
    SigningKey signing;
    Keyring sealing;
  };

  // Without keys, it uses the key file beside the database, which is then a file.
  Vault(Store store, const std::vector<Key>& keys, std::function<Millis()> clock);

  Store& store() { return store_; }
  const Keyring& keys() const { return keys_; }
  Millis Now() const { return clock_(); }

  void Read(const std::function<void()>& work) { store_.Transact(Store::Mode::kRead, work); }
  void Write(bool durable, const std::function<void()>& work);

  // Makes them if the store has none yet, which it cannot do in a transaction that reads.
  // Throws UNKNOWN_KEY if no key of ours was ever used with those of the store.
  const ReceiptKeys& receipt_keys();
  // A transaction. After it, our keys and no others open the store's secret.
  void ForgetOtherKeys();

  template <class Stored>
  std::string Seal(const std::string& context, const Stored& stored) const {
    return keys_.Seal(context, Value(stored).text());
  }
  template <class Stored>
  Stored Unseal(const std::string& context, const std::string& sealed) const {
    return Open(keys_, context, sealed).As<Stored>();
  }
  static Value Open(const Keyring& keys, const std::string& context, const std::string& sealed);

 private:
  std::optional<std::string> FindSecret(bool& shared);
  void ShareSecret(const std::string& secret);

  Store store_;
  Keyring keys_;
  std::function<Millis()> clock_;
  std::optional<ReceiptKeys> receipt_keys_;
};

// In hexadecimal, or empty if the store has signed nothing yet. For inside a transaction.
std::string PublicKeyOf(Store& store);

Error Damaged(const std::string& what);

// Throws INVALID_OPTION.
void CheckPageLimit(std::optional<int64_t> limit);

// Throws WRONG_SCOPE, without telling which scope is the right one.
void CheckScope(const Access& access, const std::string& scope, const char* what = "run");

}  // namespace runsdk::internal
