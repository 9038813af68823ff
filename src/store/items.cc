#include "store/items.h"

#include "base/text/encoding.h"

namespace runsdk::internal {
namespace {

struct SealedItem {
  Value value{};
  std::vector<std::string> labels{};
  std::optional<Millis> expires_at{};
};
RUNSDK_STRUCT(SealedItem, value, labels, expires_at)

std::string SpaceId(const std::string& scope, const std::string& name) {
  return ToHex(Digest({"space", scope, name}).substr(0, 16));
}

std::string ItemId(const std::string& space, const std::string& key) {
  return ToHex(Digest({"item", space, key}));
}

// Every sealing uses a new nonce, so this hash changes with every write.
std::string VersionOfItem(const ItemRow& row) { return ToHex(Sha256(row.sealed).substr(0, 16)); }

}  // namespace

std::vector<Item> LoadItems(Vault& vault, const std::string& scope, const ItemQuery& query) {
  const std::string space = SpaceId(scope, query.space);
  const Millis now = vault.Now();
  std::vector<ItemRow> rows;
  if (!query.key) {
    rows = vault.store().Items(space, query, now);
  } else if (auto row = vault.store().FindItem(ItemId(space, *query.key))) {
    rows.push_back(std::move(*row));
  }
  std::vector<Item> items;
  for (const ItemRow& row : rows) {
    auto sealed =
        vault.Unseal<SealedItem>(ContextOf(Sealed::kItem, ItemId(space, row.key)), row.sealed);
    if (sealed.expires_at && *sealed.expires_at <= now) continue;
    items.push_back({.key = row.key,
                     .value = sealed.value,
                     .labels = std::move(sealed.labels),
                     .version = VersionOfItem(row)});
  }
  return items;
}

bool ChangeItem(Vault& vault, const std::string& scope, const ItemChange& change,
                const std::vector<std::string>& labels) {
  Store& store = vault.store();
  const Millis now = vault.Now();
  const SpaceRow before = store.SweepSpace(SpaceId(scope, change.space), now);
  const std::string id = ItemId(before.id, change.key);
  const std::optional<ItemRow> old = store.FindItem(id);
  if (change.if_version && *change.if_version != (old ? VersionOfItem(*old) : "")) return false;

  const bool removes = change.value.is_undefined();
  const int64_t bytes = removes ? 0 : std::ssize(change.key) + std::ssize(change.value.text());
  const SpaceRow after{.id = before.id,
                       .items = before.items + (removes ? 0 : 1) - (old ? 1 : 0),
                       .bytes = before.bytes + bytes - (old ? old->bytes : 0)};
  const auto refuse = [](int64_t limit, const char* unit) {
    throw ScriptError(code::kQuotaExceeded, "there is room for " + std::to_string(limit) + unit +
                                                " in all; delete something first");
  };
  if (after.items > std::max(change.max_items, before.items)) refuse(change.max_items, " keys");
  if (after.bytes > std::max(change.max_bytes, before.bytes)) refuse(change.max_bytes, " bytes");

  store.PutSpace(after);
  if (removes) {
    store.DeleteItem(id);
    return true;
  }
  const auto expires_at = change.ttl_ms ? std::optional(now + *change.ttl_ms) : std::nullopt;
  const SealedItem item{.value = change.value, .labels = labels, .expires_at = expires_at};
  store.PutItem({.id = id,
                 .space = before.id,
                 .key = change.key,
                 .expires_at = expires_at,
                 .bytes = bytes,
                 .sealed = vault.Seal(ContextOf(Sealed::kItem, id), item)});
  return true;
}

}  // namespace runsdk::internal
