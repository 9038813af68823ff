#pragma once

// The `owner` column of a row says whose data the row is, so that an erasure can find it. An owner
// is a keyed hash of a scope, followed by a keyed hash of a principal if there is one.

#include <optional>
#include <string>

#include "runsdk/erasure.h"
#include "store/vault.h"

namespace runsdk::internal {

// The owner of a row of version 1, or of a secret that was set without an owner.
inline constexpr char kUnknownOwner[] = "";
// The owner of a row that no erasure removes.
inline constexpr char kNobody[] = "-";

std::string HashOfPrincipal(Vault& vault, const std::string& principal);
std::string HashOfOwner(Vault& vault, const Owner& owner);

// Returns the owner of the receipt that has these details.
std::string OwnerOfReceipt(Vault& vault, const Value& details);
// Returns the owner of what names a principal but no scope: the receipt of such a revocation, or a
// budget account of version 1.
std::string OwnerInNoScope(Vault& vault, const std::string& principal);

// Selects the rows of a scope, of a principal, or of a principal within a scope. With neither, it
// selects every row.
sql::Query OwnedBy(Vault& vault, const std::optional<std::string>& scope,
                   const std::optional<std::string>& principal);

}  // namespace runsdk::internal
