#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/os/crypto.h"
#include "checkpoint/keyring.h"
#include "store/store.h"

namespace runsdk::internal {

// A Store together with its sealing keys and its clock.
class Vault {
 public:
  // The keys that sign and seal receipts. They come from the store's own secret, not from the
  // application's keys, so receipts survive a key rotation.
  struct ReceiptKeys {
    SigningKey signing;
    Keyring sealing;
  };

  // If `keys` is empty, the database must be a file, and the key file beside it is used.
  Vault(Store store, const std::vector<Key>& keys, std::function<Millis()> clock);

  Store& store() { return store_; }
  const Keyring& keys() const { return keys_; }
  Millis Now() const { return clock_(); }

  // Read and Write run `work` in a transaction, and return its result.
  template <class Work>
  auto Read(const Work& work) {
    return store_.Transact(Store::Mode::kRead, work);
  }
  template <class Work>
  auto Write(bool durable, const Work& work) {
    receipt_keys();
    return store_.Transact(durable ? Store::Mode::kDurableWrite : Store::Mode::kWrite, work);
  }

  // Creates the keys if the store has none yet, which is not possible inside a read transaction.
  // Throws UNKNOWN_KEY if none of our keys opens the store's secret.
  const ReceiptKeys& receipt_keys();
  // Leaves the store's secret sealed under our keys and no others. Runs its own transaction.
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

// Returns the key in hexadecimal, or empty if the store has signed nothing yet. Call it inside a
// transaction.
std::string PublicKeyOf(Store& store);

Error Damaged(const std::string& what);

// Throws INVALID_OPTION if `limit` is negative.
void CheckPageLimit(std::optional<int64_t> limit);

// Throws WRONG_SCOPE if `access` names another scope. The message does not reveal the right scope.
void CheckScope(const Access& access, const std::string& scope, const char* what = "run");

}  // namespace runsdk::internal
