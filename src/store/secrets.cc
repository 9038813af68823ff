#include "store/secrets.h"

#include "base/text/encoding.h"
#include "store/owners.h"

namespace runsdk::internal {

std::string SecretId(const std::string& name) {
  if (name.empty()) throw Error(code::kInvalidOption, "a secret needs a name");
  return ToHex(Digest({"secret", name}));
}

Value LoadSecret(Vault& vault, const std::string& id, const std::optional<Owner>& owner) {
  const std::optional<SecretRow> row = vault.store().Find<SecretRow>(id);
  if (!row) return {};
  Value value = Vault::Open(vault.keys(), ContextOf(Sealed::kSecret, id), row->sealed);
  if (owner && row->owner == kUnknownOwner) {
    vault.Write(false, [&](Transaction& transaction) {
      transaction.Lock(LockKind::kSecret, id);
      transaction.Fetch();
      transaction.Change({.text = "UPDATE secrets SET owner = ? WHERE id = ? AND length(owner) = 0",
                          .parameters = {HashOfOwner(vault, *owner), id}});
    });
  }
  return value;
}

bool SaveSecret(Vault& vault, const std::string& id, const Value& value,
                const std::optional<Owner>& owner) {
  return vault.Write(true, [&](Transaction& transaction) {
    transaction.Want<SecretRow>(id);
    transaction.Fetch();
    const std::optional<SecretRow> old = transaction.Get<SecretRow>(id);
    if (value.is_undefined()) {
      transaction.Delete<SecretRow>(id);
    } else {
      transaction.Put(
          SecretRow{.id = id,
                    .sealed = vault.Seal(ContextOf(Sealed::kSecret, id), value),
                    .owner = owner ? HashOfOwner(vault, *owner) : old.value_or(SecretRow()).owner});
    }
    return old.has_value();
  });
}

}  // namespace runsdk::internal
