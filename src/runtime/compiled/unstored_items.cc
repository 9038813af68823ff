#include "runtime/compiled/unstored_items.h"

#include <algorithm>

namespace runsdk::internal {

bool UnstoredItems::Add(std::vector<ItemChange>& changes, const std::vector<std::string>& labels,
                        Millis now) {
  for (ItemChange& change : changes) {
    const auto [place, is_first] = items_.try_emplace({change.space, change.key});
    Changed& changed = place->second;
    if (!is_first && change.if_version) {
      if (*change.if_version != (changed.ExistsAt(now) ? changed.item.version : "")) return false;
      change.if_version.reset();
    }
    changed = {.item = {.key = change.key,
                        .value = change.value,
                        .labels = labels,
                        .version = "unstored " + std::to_string(++changes_)},
               .expires_at = change.ttl_ms ? std::optional(now + *change.ttl_ms) : std::nullopt};
  }
  return true;
}

bool UnstoredItems::Answers(const ItemQuery& query) const {
  return query.key && items_.contains({query.space, *query.key});
}

ItemQuery UnstoredItems::Widened(ItemQuery query) const {
  const auto is_removed = [&](const auto& one) {
    return one.first.first == query.space &&
           (one.second.item.value.is_undefined() || one.second.expires_at);
  };
  if (query.limit && *query.limit < INT32_MAX)
    *query.limit += std::ranges::count_if(items_, is_removed);
  return query;
}

std::vector<Item> UnstoredItems::Over(std::vector<Item> stored, const ItemQuery& query,
                                      Millis now) const {
  std::erase_if(stored, [&](const Item& item) { return items_.contains({query.space, item.key}); });
  const auto is_selected = [&](const std::string& key) {
    return query.key ? key == *query.key : key.starts_with(query.prefix);
  };
  for (auto next = items_.lower_bound({query.space, query.key.value_or(query.prefix)});
       next != items_.end() && next->first.first == query.space && is_selected(next->first.second);
       ++next) {
    const Changed& changed = next->second;
    if (changed.ExistsAt(now) && (query.key || changed.item.key > query.after))
      stored.push_back(changed.item);
  }
  std::ranges::sort(stored, {}, &Item::key);
  if (!query.key && query.limit && std::ssize(stored) > *query.limit)
    stored.resize(static_cast<size_t>(*query.limit));
  return stored;
}

}  // namespace runsdk::internal
