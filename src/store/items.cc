#include "store/items.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text/encoding.h"
#include "store/contents.h"
#include "store/owners.h"

namespace runsdk::internal {
namespace {

struct SealedItem {
  Value value{};
  std::vector<std::string> labels{};
  std::optional<Millis> expires_at{};
};
RUNSDK_STRUCT(SealedItem, value, labels, expires_at)

// Reads the members that follow the value in the packed text of a SealedItem. Returns nullopt if
// they are inside a content, as when the value is just too small to be a content by itself.
std::optional<SealedItem> WithoutValue(std::string_view packed) {
  const size_t labels = packed.rfind(R"(,"labels":[)");
  if (labels == std::string_view::npos || HasContents(packed.substr(labels))) return std::nullopt;
  return Value::Parse(R"({"value":null)" + std::string(packed.substr(labels))).As<SealedItem>();
}

// Thrown to roll back the changes that ChangeItems has made so far.
struct Outdated : std::exception {};

std::string ItemId(const std::string& space, const std::string& key) {
  return ToHex(Digest({"item", space, key}));
}

// Every sealing uses a new nonce, so this hash changes with every write.
std::string VersionOfItem(const ItemRow& row) { return ToHex(Sha256(row.sealed).substr(0, 16)); }

sql::Query ItemsFor(const std::string& space, const ItemQuery& query, Millis now) {
  if (query.key) return sql::ById(ItemId(space, *query.key));
  // An upper bound for the keys with this prefix: a key above it would exceed kMaxItemKeyBytes.
  std::string last = query.prefix;
  while (last.size() <= kMaxItemKeyBytes) last += "\U0010FFFF";
  return sql::Query{
      .text =
          "WHERE space = ? AND key >= ? AND key < ? AND key != ? AND (expires_at IS "
          "NULL OR expires_at > ?) ORDER BY key",
      .parameters = {space, std::max(query.prefix, query.after), last, query.after, now}}
      .Limit(query.limit);
}

sql::Query ExpiredItems(const Transaction& transaction, const std::string& space) {
  return {.text = "WHERE space = ? AND expires_at <= ?",
          .parameters = {space, transaction.began()}};
}

SpaceRow SpaceOf(Transaction& transaction, const std::string& id) {
  return transaction.Get<SpaceRow>(id).value_or(SpaceRow{.id = id});
}

void PutSpace(Transaction& transaction, const SpaceRow& space) {
  if (space.items > 0) return transaction.Put(space);
  transaction.Delete<SpaceRow>(space.id);
}

void DeleteItem(Transaction& transaction, const std::string& id) {
  const std::optional<ItemRow>& item = transaction.Get<ItemRow>(id);
  if (!item) return;
  SpaceRow space = SpaceOf(transaction, item->space);
  --space.items;
  space.bytes -= item->bytes;
  PutSpace(transaction, space);
  if (item->bytes >= kLargeContent) ReleaseContents(transaction, {id});
  transaction.Delete<ItemRow>(id);
}

void DeleteExpired(Transaction& transaction, const std::string& space) {
  for (const ItemRow& expired : transaction.Select<ItemRow>(ExpiredItems(transaction, space))) {
    const std::optional<ItemRow>& item = transaction.Get<ItemRow>(expired.id);
    if (item && item->expires_at && *item->expires_at <= transaction.began())
      DeleteItem(transaction, expired.id);
  }
}

bool ReplaceItem(Vault& vault, Transaction& transaction, const Caller& writer,
                 const ItemChange& change, const std::vector<std::string>& labels) {
  const SpaceRow before = SpaceOf(transaction, SpaceId(writer.scope, change.space));
  ItemRow item{.id = ItemId(before.id, change.key), .space = before.id, .key = change.key};
  const std::optional<ItemRow>& old = transaction.Get<ItemRow>(item.id);
  if (change.if_version && *change.if_version != (old ? VersionOfItem(*old) : "")) return false;
  item.owner = HashOfOwner(
      vault, change.owner.value_or(Owner{.scope = writer.scope, .principal = writer.principal}));
  item.shared = !change.owner && old && (old->shared || old->owner != item.owner);
  DeleteItem(transaction, item.id);
  if (change.value.is_undefined()) return true;

  item.bytes = std::ssize(change.key) + std::ssize(change.value.text());
  SpaceRow after = SpaceOf(transaction, before.id);
  ++after.items;
  after.bytes += item.bytes;
  const auto refuse = [](int64_t limit, const char* unit) {
    throw ScriptError(code::kQuotaExceeded, "there is room for " + std::to_string(limit) + unit +
                                                " in all; delete something first");
  };
  if (after.items > std::max(change.max_items, before.items)) refuse(change.max_items, " keys");
  if (after.bytes > std::max(change.max_bytes, before.bytes)) refuse(change.max_bytes, " bytes");
  PutSpace(transaction, after);

  if (change.ttl_ms) item.expires_at = vault.Now() + *change.ttl_ms;
  const Value whole(
      SealedItem{.value = change.value, .labels = labels, .expires_at = item.expires_at});
  // An item's size then shows whether it holds contents.
  const Packed packed = item.bytes >= kLargeContent ? Pack(vault, writer.scope, whole.text())
                                                    : Packed{.text = std::string(whole.text())};
  HoldContents(transaction, packed, item.id);
  item.sealed = vault.keys().Seal(ContextOf(Sealed::kItem, item.id), packed.text);
  transaction.Put(std::move(item));
  return true;
}

}  // namespace

std::string SpaceId(const std::string& scope, const std::string& name) {
  return ToHex(Digest({"space", scope, name}).substr(0, 16));
}

std::vector<Item> LoadItems(Vault& vault, const std::string& scope, const ItemQuery& query,
                            bool claims) {
  const std::string space = SpaceId(scope, query.space);
  const Millis now = vault.Now();
  const sql::Query which = ItemsFor(space, query, now);
  std::vector<ItemRow> rows;
  Unpacker contents;
  vault.store().Read([&](sql::Database& database) {
    sql::Ask(database, which, rows);
    // SQLite has given the rows by now. PostgreSQL gets both questions in one round trip.
    const bool has_no_contents =
        vault.store().has_one_writer() &&
        std::ranges::none_of(rows, [](const ItemRow& row) { return row.bytes >= kLargeContent; });
    if (!query.keys_only && !has_no_contents) contents.AskForRows(database, ItemRow::kTable, which);
  });
  std::vector<Item> items;
  sql::Texts unowned;
  for (const ItemRow& row : rows) {
    if (row.owner == kUnknownOwner) unowned.push_back(row.id);
    const std::string context = ContextOf(Sealed::kItem, ItemId(space, row.key));
    std::optional<SealedItem> sealed =
        query.keys_only ? WithoutValue(OpenPacked(vault, context, row.sealed))
                        : contents.Open(vault, context, row.sealed).As<SealedItem>();
    if (!sealed) {
      for (Item& item : LoadItems(vault, scope, {.space = query.space, .key = row.key}, false)) {
        item.value = {};
        items.push_back(std::move(item));
      }
      continue;
    }
    if (sealed->expires_at && *sealed->expires_at <= now) continue;
    items.push_back({.key = row.key,
                     .value = query.keys_only ? Value() : sealed->value,
                     .labels = std::move(sealed->labels),
                     .version = VersionOfItem(row)});
  }
  if (!unowned.empty() && query.owner) ClaimItems(vault, space, *query.owner, unowned);
  if (!unowned.empty() && !query.owner && claims) ClaimItems(vault, space, {.scope = scope});
  return items;
}

void ClaimItems(Vault& vault, const std::string& space, const Owner& owner, const sql::Texts& ids) {
  vault.Write(false, [&](Transaction& transaction) {
    transaction.Want<SpaceRow>(space);
    transaction.Fetch();
    sql::Query claim{.text = "UPDATE items SET owner = ? WHERE length(owner) = 0",
                     .parameters = {HashOfOwner(vault, owner)}};
    transaction.Change(ids.empty() ? claim.Add(" AND space = ?", {space})
                                   : claim.Add(" AND id {IN}", {ids}));
  });
}

bool ChangeItems(Vault& vault, const std::string& scope,
                 const std::vector<ItemChange>& changes) try {
  vault.Write(true, [&](Transaction& transaction) {
    WantItems(transaction, scope, changes);
    transaction.Fetch();
    if (!ChangeItems(vault, transaction, {.scope = scope}, changes, {})) throw Outdated();
  });
  return true;
} catch (const Outdated&) {
  return false;
}

void WantItems(Transaction& transaction, const std::string& scope,
               const std::vector<ItemChange>& changes) {
  std::set<std::string_view> spaces;
  for (const ItemChange& change : changes) {
    const std::string space = SpaceId(scope, change.space);
    transaction.Want<ItemRow>(ItemId(space, change.key));
    if (!spaces.insert(change.space).second) continue;
    transaction.Want<SpaceRow>(space);
    transaction.Want<ItemRow>(ExpiredItems(transaction, space));
  }
}

bool ChangeItems(Vault& vault, Transaction& transaction, const Caller& writer,
                 const std::vector<ItemChange>& changes, const std::vector<std::string>& labels) {
  std::set<std::string_view> swept;
  return std::ranges::all_of(changes, [&](const ItemChange& change) {
    if (swept.insert(change.space).second)
      DeleteExpired(transaction, SpaceId(writer.scope, change.space));
    return ReplaceItem(vault, transaction, writer, change, labels);
  });
}

int64_t DeleteSomeItems(Vault& vault, const sql::Query& which) {
  static constexpr int64_t kItemsAtOnce = 200;
  const sql::Query any{.text = "SELECT space FROM items " + which.text + " LIMIT 1",
                       .parameters = which.parameters};
  // Someone else may delete the items of a space between the two transactions.
  for (sql::Texts spaces; !(spaces = vault.store().Texts(any)).empty();) {
    const int64_t deleted = vault.Write(true, [&](Transaction& transaction) {
      const sql::Query some =
          sql::Query(which).Add(" AND space = ?", {spaces[0]}).Limit(kItemsAtOnce);
      transaction.Want<SpaceRow>(spaces[0]);
      transaction.Want<ItemRow>(some);
      transaction.Fetch();
      const std::vector<ItemRow>& items = transaction.Select<ItemRow>(some);
      for (const ItemRow& item : items) DeleteItem(transaction, item.id);
      return std::ssize(items);
    });
    if (deleted > 0) return deleted;
  }
  return 0;
}

}  // namespace runsdk::internal
