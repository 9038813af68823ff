#include "store/owners.h"

#include "runsdk/plain_json.h"

namespace runsdk::internal {
namespace {

constexpr size_t kOwnerHashBytes = 12;

}  // namespace

std::string HashOfPrincipal(Vault& vault, const std::string& principal) {
  return vault.NameOf({"principal", principal}, kOwnerHashBytes);
}

std::string HashOfOwner(Vault& vault, const Owner& owner) {
  if (!owner.scope) return kNobody;
  return vault.NameOf({"scope", *owner.scope}, kOwnerHashBytes) +
         (owner.principal.empty() ? "" : HashOfPrincipal(vault, owner.principal));
}

std::string OwnerOfReceipt(Vault& vault, const Value& details) {
  // The receipt of an erasure must not name a scope, so it has its owner's hash.
  if (std::string owner = TextIn(details, "owner"); !owner.empty()) return owner;
  const std::string principal = TextIn(details, "principal");
  if (MemberOf(details, "scope").kind() == Value::Kind::kString)
    return HashOfOwner(vault, {.scope = TextIn(details, "scope"), .principal = principal});
  return principal.empty() ? kNobody : OwnerInNoScope(vault, principal);
}

std::string OwnerInNoScope(Vault& vault, const std::string& principal) {
  return vault.NameOf({"no scope"}, kOwnerHashBytes) + HashOfPrincipal(vault, principal);
}

sql::Query OwnedBy(Vault& vault, const std::optional<std::string>& scope,
                   const std::optional<std::string>& principal) {
  if (scope) {
    const std::string owner =
        HashOfOwner(vault, {.scope = scope, .principal = principal.value_or("")});
    if (principal) return {.text = "WHERE owner = ?", .parameters = {owner}};
    // "~" sorts after every hexadecimal digit.
    return {.text = "WHERE owner >= ? AND owner < ?", .parameters = {owner, owner + "~"}};
  }
  if (!principal) return {};
  return {.text = "WHERE substr(owner, " + std::to_string((2 * kOwnerHashBytes) + 1) + ") = ?",
          .parameters = {principal->empty() ? "" : HashOfPrincipal(vault, *principal)}};
}

}  // namespace runsdk::internal
