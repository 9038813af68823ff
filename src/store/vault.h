#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/os/crypto.h"
#include "checkpoint/keyring.h"
#include "store/store.h"
#include "store/transaction.h"

namespace runsdk::internal {

// A Store together with its keys and its clock. Any thread may call any method.
class Vault {
 public:
  // The keys that come from the store's own secret, and not from the application's keys. What they
  // have sealed, signed or named therefore survives a rotation of the application's keys.
  struct OwnKeys {
    // It signs until Runtime::RotateSigningKey is first called.
    SigningKey first_signing;
    // It seals receipts, and why a run was set aside.
    Keyring sealing;
    // The key of the hashes that name owners and contents.
    std::string naming;
  };

  // If `keys` is empty, the store must be in SQLite, and the key file beside it is used.
  Vault(const std::string& location, const Store::Opening& opening, const std::vector<Key>& keys,
        std::function<Millis()> clock);

  Store& store() { return store_; }
  const Keyring& keys() const { return keys_; }
  // Empty unless the keys came from a file.
  const std::string& key_file() const { return key_file_; }
  Millis Now() const { return clock_(); }

  // Runs `work` in a write transaction that waits for its locks, and returns its result. `work`
  // must call Fetch. It is called again if a revocation commits meanwhile.
  template <class Work, class T = std::invoke_result_t<Work, Transaction&>>
  T Write(bool durable, const Work& work) {
    const sql::Mode mode = durable ? sql::Mode::kDurableWrite : sql::Mode::kWrite;
    if constexpr (std::is_void_v<T>) {
      Transact(mode, Locking::kWait, work);
    } else {
      std::optional<T> result;
      Transact(mode, Locking::kWait, [&](Transaction& writing) { result.emplace(work(writing)); });
      return std::move(result).value();
    }
  }
  // Returns false if `locking` is kAssume and an assumption was wrong.
  bool Transact(sql::Mode mode, Locking locking, const std::function<void(Transaction&)>& work);
  // Reads what `want` asks for in one round trip, and then calls `use` outside the transaction.
  void Consult(const std::function<void(Transaction&)>& want,
               const std::function<void(Transaction&)>& use);
  // Call it before any transaction. `listener` is then called after each commit.
  void OnCommit(std::function<void(const Transaction::Leftovers&)> listener) {
    on_commit_ = std::move(listener);
  }

  // Creates the keys if the store has none yet. Throws UNKNOWN_KEY if none of our keys opens the
  // store's secret. The first call must be outside a transaction, and Transact makes that call.
  const OwnKeys& own_keys();
  // Returns a keyed hash of `parts`, as `bytes` bytes in hexadecimal.
  std::string NameOf(std::initializer_list<std::string_view> parts, size_t bytes);
  // Leaves the store's secret sealed under our keys and no others.
  void ForgetOtherKeys();
  // Seals the signing key with our newest key, and has every process read the controls again.
  void ResealControls();
  // Makes a new signing key. The transaction must hold the lock of the chain.
  SigningKey ReplaceSigningKey(Transaction& transaction);

  // Returns the copy that was last loaded.
  std::shared_ptr<const Controls> controls();
  std::shared_ptr<const Controls> LoadControls();
  std::shared_ptr<const Controls> LoadControls(sql::Database& database);

  template <class Stored>
  std::string Seal(const std::string& context, const Stored& stored) const {
    return keys_.Seal(context, Value(stored).text());
  }
  template <class Stored>
  Stored Unseal(const std::string& context, const std::string& sealed) const {
    return Open(keys_, context, sealed).As<Stored>();
  }
  static Value Open(const Keyring& keys, const std::string& context, const std::string& sealed);
  // Parses text that this store has sealed.
  static Value Parse(std::string text);

 private:
  using Settings = std::map<std::string, std::string>;

  std::vector<Key> KeysOr(const std::vector<Key>& given);
  Settings ReadSettings();
  void ChangeSettings(const std::function<void(sql::Database&, const Settings&)>& change);
  std::optional<std::string> FindSecret(const Settings& settings, bool& shared) const;
  void ShareSecret(sql::Database& database, const std::string& secret) const;
  std::optional<OwnKeys> FindOwnKeys(const Settings& settings) const;

  Store store_;
  std::string key_file_;
  const Keyring keys_;
  const std::function<Millis()> clock_;
  std::function<void(const Transaction::Leftovers&)> on_commit_;
  std::mutex mutex_;
  std::optional<OwnKeys> own_keys_;
  std::shared_ptr<const Controls> controls_ = std::make_shared<Controls>();
};

// Returns the key that signed the first receipt, in hexadecimal, or empty if the store has none.
std::string FirstPublicKeyOf(Store& store);

Error Damaged(const std::string& what);

// Throws INVALID_OPTION if `limit` is negative.
void CheckPageLimit(std::optional<int64_t> limit);

// Throws WRONG_SCOPE if `access` names another scope. The message does not reveal the right scope.
void CheckScope(const Access& access, const std::string& scope, const char* what = "run");

}  // namespace runsdk::internal
