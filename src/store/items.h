#pragma once

// Both are for inside a transaction.

#include <string>
#include <vector>

#include "runsdk/items.h"
#include "store/vault.h"

namespace runsdk::internal {

std::vector<Item> LoadItems(Vault& vault, const std::string& scope, const ItemQuery& query);

// Gives false if the item has another version by now. Throws QUOTA_EXCEEDED.
bool ChangeItem(Vault& vault, const std::string& scope, const ItemChange& change,
                const std::vector<std::string>& labels);

}  // namespace runsdk::internal
