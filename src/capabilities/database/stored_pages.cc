#include "capabilities/database/stored_pages.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "capabilities/database/protocol.h"
#include "runsdk/convert.h"

namespace runsdk::internal::db {
namespace {

// In this order, so that one query can load the head with the maps and the first pages.
constexpr const char* kHeadKey = "head";
constexpr const char* kMapPrefix = "map/";
constexpr const char* kPagePrefix = "page/";

constexpr int64_t kPagesFormat = 1;
constexpr uint32_t kPagesInMap = 128;
constexpr size_t kMapBytes = kPagesInMap * sizeof(BlockHash);
constexpr uint32_t kMaxReadAhead = 128;
constexpr uint32_t kPagesWithHead = 32;
constexpr size_t kTokenBytes = 12;

std::string KeyOfBlock(const char* prefix, uint32_t number) {
  const std::string digits = std::to_string(number);
  return prefix + std::string(10 - digits.size(), '0') + digits;
}

BlockHash HashOfBlock(const Block& block) {
  BlockHash hash{};
  if (block) Sha256(*block).copy(hash.data(), hash.size());
  return hash;
}

BlockHash HashAt(std::string_view hashes, size_t index) {
  BlockHash hash{};
  hashes.copy(hash.data(), hash.size(), index * hash.size());
  return hash;
}

Value BytesValue(std::string_view bytes) {
  return ValueWriter().Binary(std::as_bytes(std::span(bytes))).Finish();
}

Head HeadIn(const std::vector<Item>& items) {
  if (items.empty() || items[0].key != kHeadKey) return {};
  const Value& value = items[0].value;
  if (value["format"].As<int64_t>() != kPagesFormat)
    throw ScriptError(code::kSqlError, "the database was written by a newer version of runsdk");
  Head head{.id = value["id"].As<std::string>(),
            .token = value["token"].As<std::string>(),
            .writer = value["writer"].As<std::string>(),
            .page_count = value["pages"].As<uint32_t>(),
            .version = items[0].version};
  const auto maps = value["maps"].As<Bytes>();
  for (size_t i = 0; i < maps.size() / sizeof(BlockHash); ++i)
    head.maps.push_back(HashAt(AsChars(maps), i));
  return head;
}

Value ValueOfHead(const Head& head) {
  return Value::Object({{"format", kPagesFormat},
                        {"id", head.id},
                        {"token", head.token},
                        {"writer", head.writer},
                        {"pages", head.page_count},
                        {"maps", BytesValue(AsChars(std::as_bytes(std::span(head.maps))))}});
}

}  // namespace

StoredPages::StoredPages(Call& call, std::string space, Owner owner, int64_t max_kept_bytes)
    : call_(call),
      space_(std::move(space)),
      owner_(std::move(owner)),
      max_kept_blocks_(static_cast<uint32_t>(max_kept_bytes / int64_t{kPageBytes})),
      kept_(max_kept_blocks_) {}

Head StoredPages::LoadHead() {
  Head head = HeadIn(call_.Load({.space = space_, .key = kHeadKey}));
  map_count_ = static_cast<uint32_t>(head.maps.size());
  return head;
}

Head StoredPages::CatchUp() {
  for (auto& [page, count] : contested_) {
    for (uint32_t done = 0; done < count; done += kMaxReadAhead)
      Keep(LoadRange(kPagePrefix, page + done, std::min(count - done, kMaxReadAhead)), kept_);
    // Once is enough for the neighbours. Any of them that changes again is contested itself.
    count = 1;
  }
  const std::vector<Item> items =
      call_.Load({.space = space_, .limit = int64_t{1} + map_count_ + kPagesWithHead});
  Keep(items, kept_);
  return HeadIn(items);
}

std::vector<Item> StoredPages::LoadRange(const char* prefix, uint32_t first, uint32_t count) {
  if (count == 1) return call_.Load({.space = space_, .key = KeyOfBlock(prefix, first)});
  return call_.Load({.space = space_,
                     .prefix = prefix,
                     .after = first == 0 ? "" : KeyOfBlock(prefix, first - 1),
                     .limit = count});
}

void StoredPages::Keep(const std::vector<Item>& items, PageCache& cache) {
  for (const Item& item : items) {
    if (item.key == kHeadKey) continue;
    const auto block = std::make_shared<const std::string>(AsChars(item.value.As<Bytes>()));
    const BlockHash hash = HashOfBlock(block);
    kept_.Add(hash, block);
    cache.Add(hash, block);
  }
}

Block StoredPages::Find(const BlockHash& hash, PageCache& cache) {
  Block block = cache.Find(hash);
  if (!block) return kept_.Find(hash);
  kept_.Add(hash, block);
  return block;
}

Block StoredPages::ReadMap(const Head& head, uint32_t map, PageCache& cache) {
  if (map >= head.maps.size() || head.maps[map] == BlockHash()) return nullptr;
  if (Block block = Find(head.maps[map], cache)) return block;
  Keep(LoadRange(kMapPrefix, map, 1), cache);
  if (Block block = Find(head.maps[map], cache)) return block;
  throw HeadOutdated();
}

Block StoredPages::Read(const Head& head, uint32_t page, PageCache& cache) {
  const Block map = ReadMap(head, page / kPagesInMap, cache);
  const BlockHash hash = map ? HashAt(*map, page % kPagesInMap) : BlockHash();
  if (hash == BlockHash()) return nullptr;
  if (Block block = Find(hash, cache)) return block;
  read_ahead_ = page == next_unloaded_ ? std::min(4 * read_ahead_, kMaxReadAhead) : 1;
  next_unloaded_ = page + read_ahead_;
  Keep(LoadRange(kPagePrefix, page, read_ahead_), cache);
  if (Block block = Find(hash, cache)) return block;
  const size_t doublings = std::min<size_t>(2 * contested_.size(), 20);
  contested_.try_emplace(
      page, std::min({uint32_t{1} << doublings, head.page_count - page, max_kept_blocks_ / 4}));
  throw HeadOutdated();
}

ItemChange StoredPages::Change(std::string key, const Block& block) const {
  return {.space = space_,
          .key = std::move(key),
          .value = block ? BytesValue(*block) : Value(),
          .owner = owner_};
}

std::vector<ItemChange> StoredPages::Prepare(Head& head, const PageChanges& changes,
                                             PageCache& cache) {
  std::vector<ItemChange> items;
  Head next = head;
  for (auto change = changes.begin(); change != changes.end();) {
    const uint32_t number = change->first / kPagesInMap;
    const Block old = ReadMap(head, number, cache);
    std::string map = old ? *old : std::string(kMapBytes, '\0');
    const size_t items_before = items.size();
    for (; change != changes.end() && change->first / kPagesInMap == number; ++change) {
      const auto& [page, block] = *change;
      next.page_count = std::max(next.page_count, page + 1);
      const BlockHash hash = HashOfBlock(block);
      if (hash == HashAt(map, page % kPagesInMap)) continue;
      map.replace(page % kPagesInMap * hash.size(), hash.size(), hash.data(), hash.size());
      items.push_back(Change(KeyOfBlock(kPagePrefix, page), block));
      if (block) cache.Add(hash, block);
    }
    if (items.size() == items_before) continue;
    const auto block = std::make_shared<const std::string>(std::move(map));
    next.maps.resize(std::max<size_t>(next.maps.size(), number + 1));
    next.maps[number] = HashOfBlock(block);
    cache.Add(next.maps[number], block);
    items.push_back(Change(KeyOfBlock(kMapPrefix, number), block));
  }
  if (items.empty()) return items;
  if (next.id.empty()) next.id = ToHex(RandomBytes(kTokenBytes));
  next.token = ToHex(RandomBytes(kTokenBytes));
  next.writer = call_.run_id();
  // First, so that the store finds a conflict before it does the work of the pages.
  items.insert(items.begin(), {.space = space_,
                               .key = kHeadKey,
                               .value = ValueOfHead(next),
                               .if_version = head.version,
                               .owner = owner_});
  head = std::move(next);
  return items;
}

}  // namespace runsdk::internal::db
