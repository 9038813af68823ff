// The methods of Runtime for items.

#include "base/model/items.h"
#include "runsdk/runtime.h"
#include "runtime/core.h"
#include "store/items.h"

namespace runsdk {

namespace {

auto Loading(const std::string& scope, const ItemQuery& query) {
  return [scope, query](internal::Stored& stored) {
    internal::CheckItemQuery(query);
    return internal::LoadItems(stored.vault, scope, query, /*claims=*/!scope.empty());
  };
}

}  // namespace

void Runtime::LoadItems(const std::string& scope, const ItemQuery& query,
                        Callback<std::vector<Item>> done) {
  core_->UseStore(std::move(done), scope, Loading(scope, query));
}

void Runtime::ChangeItems(const std::string& scope, std::vector<ItemChange> changes,
                          Callback<bool> done) {
  core_->UseStore(std::move(done), scope,
                  [scope, changes = std::move(changes)](internal::Stored& stored) {
                    std::vector<ItemChange> checked = changes;
                    for (ItemChange& change : checked) internal::CheckItemChange(change);
                    return internal::ChangeItems(stored.vault, scope, checked);
                  });
}

std::future<std::vector<Item>> Runtime::LoadItems(const std::string& scope,
                                                  const ItemQuery& query) {
  if (query.key) return core_->ReadHere<std::vector<Item>>(scope, Loading(scope, query));
  return core_->Promise(this, &Runtime::LoadItems, scope, query);
}

std::future<bool> Runtime::ChangeItems(const std::string& scope, std::vector<ItemChange> changes) {
  return core_->Promise(this, &Runtime::ChangeItems, scope, std::move(changes));
}

}  // namespace runsdk
