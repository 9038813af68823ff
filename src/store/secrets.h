#pragma once

// The secrets in a store. Each function runs its own transactions.

#include <optional>
#include <string>

#include "runsdk/erasure.h"
#include "store/vault.h"

namespace runsdk::internal {

// A secret's name can reveal who has logged in where, so the store keeps only this hash of it.
// Throws INVALID_OPTION for an empty name.
std::string SecretId(const std::string& name);

// These implement Runtime::Secret and Runtime::SetSecret.
Value LoadSecret(Vault& vault, const std::string& id, const std::optional<Owner>& owner);
bool SaveSecret(Vault& vault, const std::string& id, const Value& value,
                const std::optional<Owner>& owner);

}  // namespace runsdk::internal
