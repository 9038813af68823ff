#pragma once

// The items in a store. Each belongs to a space, whose lock covers its items and its totals.

#include <string>
#include <vector>

#include "runsdk/items.h"
#include "store/vault.h"

namespace runsdk::internal {

std::string SpaceId(const std::string& scope, const std::string& name);

// LoadItems and ChangeItems implement the Runtime methods of those names. With `claims`, a space
// whose items have no owner becomes the scope's, unless `query.owner` is set.
std::vector<Item> LoadItems(Vault& vault, const std::string& scope, const ItemQuery& query,
                            bool claims);
bool ChangeItems(Vault& vault, const std::string& scope, const std::vector<ItemChange>& changes);
// Gives an owner to the items of a space that have none: to those with these ids, or else to all.
void ClaimItems(Vault& vault, const std::string& space, const Owner& owner,
                const sql::Texts& ids = {});

// Call WantItems before Fetch, and ChangeItems after it. ChangeItems returns false if an
// `if_version` does not match, and throws QUOTA_EXCEEDED. The caller must then undo the changes.
void WantItems(Transaction& transaction, const std::string& scope,
               const std::vector<ItemChange>& changes);
bool ChangeItems(Vault& vault, Transaction& transaction, const Caller& writer,
                 const std::vector<ItemChange>& changes, const std::vector<std::string>& labels);

// Deletes some of the items that `which` selects, all from one space, and returns how many.
int64_t DeleteSomeItems(Vault& vault, const sql::Query& which);

}  // namespace runsdk::internal
