#pragma once

// Reads and changes the items in a store. Call both functions inside a transaction.

#include <string>
#include <vector>

#include "runsdk/items.h"
#include "store/vault.h"

namespace runsdk::internal {

std::vector<Item> LoadItems(Vault& vault, const std::string& scope, const ItemQuery& query);

// Returns false if `change.if_version` does not match. Throws QUOTA_EXCEEDED.
bool ChangeItem(Vault& vault, const std::string& scope, const ItemChange& change,
                const std::vector<std::string>& labels);

}  // namespace runsdk::internal
