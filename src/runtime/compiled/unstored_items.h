#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/model/records.h"

namespace runsdk::internal {

// The item changes of a quick run that the store does not have yet. The run's own reads see them.
class UnstoredItems {
 public:
  // Takes the changes of one call. Returns false, and must then be discarded, if the `if_version`
  // of one is older than an earlier change of the run. It clears each `if_version` that names an
  // unstored change, since the store will not know that version.
  bool Add(std::vector<ItemChange>& changes, const std::vector<std::string>& labels, Millis now);

  bool empty() const { return items_.empty(); }
  // Whether the answer to `query` is known without the store.
  bool Answers(const ItemQuery& query) const;
  // Returns the query to give the store, which allows for the items that the run has removed.
  ItemQuery Widened(ItemQuery query) const;
  // Returns the answer to `query`, given the store's answer to the widened query.
  std::vector<Item> Over(std::vector<Item> stored, const ItemQuery& query, Millis now) const;

 private:
  struct Changed {
    Item item;
    std::optional<Millis> expires_at;

    bool ExistsAt(Millis now) const {
      return !item.value.is_undefined() && expires_at.value_or(now + 1) > now;
    }
  };

  // By space and key.
  std::map<std::pair<std::string, std::string>, Changed> items_;
  int64_t changes_ = 0;
};

}  // namespace runsdk::internal
