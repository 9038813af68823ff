// The methods of Runtime for items.

#include "base/model/items.h"
#include "runsdk/runtime.h"
#include "runtime/core.h"
#include "store/items.h"

namespace runsdk {

void Runtime::LoadItems(const std::string& scope, const ItemQuery& query,
                        Callback<std::vector<Item>> done) {
  core_->UseStore(std::move(done), [scope, query](internal::Stored& stored) {
    internal::CheckItemQuery(query);
    return stored.vault.Read([&] { return internal::LoadItems(stored.vault, scope, query); });
  });
}

void Runtime::ChangeItems(const std::string& scope, std::vector<ItemChange> changes,
                          Callback<bool> done) {
  core_->UseStore(std::move(done), [scope, changes = std::move(changes)](internal::Stored& stored) {
    struct Outdated : std::exception {};
    try {
      stored.vault.Write(true, [&] {
        for (ItemChange change : changes) {
          internal::CheckItemChange(change);
          if (!internal::ChangeItem(stored.vault, scope, change, {})) throw Outdated();
        }
      });
      return true;
    } catch (const Outdated&) {
      return false;
    }
  });
}

std::future<std::vector<Item>> Runtime::LoadItems(const std::string& scope,
                                                  const ItemQuery& query) {
  return core_->Promise(this, &Runtime::LoadItems, scope, query);
}

std::future<bool> Runtime::ChangeItems(const std::string& scope, std::vector<ItemChange> changes) {
  return core_->Promise(this, &Runtime::ChangeItems, scope, std::move(changes));
}

}  // namespace runsdk
