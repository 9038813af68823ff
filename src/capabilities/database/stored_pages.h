#pragma once

// A database as items of the store. The head lists the hashes of the maps, and each map lists the
// hashes of its pages. So a reader can tell whether an item belongs to the head that it started
// with. docs/formats.md has the format.

#include <cstdint>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include "capabilities/database/page_cache.h"
#include "runsdk/call.h"

namespace runsdk::internal::db {

// One state of a database. Every field is empty for a database that has never been written.
struct Head {
  // Random. It stays the same until the database is removed.
  std::string id{};
  // Random, and new with each write. A head may be loaded and yet never be stored, so a counter
  // could name two states.
  std::string token{};
  // The id of the run that made this state.
  std::string writer{};
  uint32_t page_count = 0;
  std::vector<BlockHash> maps{};
  // The version of the head's item.
  std::string version{};
};

// New bytes for pages, by their numbers. Null stands for a page of zeros.
using PageChanges = std::map<uint32_t, Block>;

// Thrown when an item no longer has the bytes that the head lists.
struct HeadOutdated : std::exception {};

// Reads and writes a database for one call, over all the tries that the call needs.
class StoredPages {
 public:
  // Up to `max_kept_bytes` of what is loaded stay in memory for the next try.
  StoredPages(Call& call, std::string space, Owner owner, int64_t max_kept_bytes);

  Head LoadHead();
  // Loads the head for a try after HeadOutdated. It first loads the pages around those that changed
  // under the earlier tries, more each time, so that even a long read outruns the writers.
  Head CatchUp();

  // Returns null for a page of zeros. Throws HeadOutdated.
  Block Read(const Head& head, uint32_t page, PageCache& cache);

  // Returns the items that make `changes`, or none if they change no byte. Updates `head` to the
  // state that the items make. Throws HeadOutdated.
  std::vector<ItemChange> Prepare(Head& head, const PageChanges& changes, PageCache& cache);

 private:
  // Loads up to `count` items from the page or the map `first` on.
  std::vector<Item> LoadRange(const char* prefix, uint32_t first, uint32_t count);
  void Keep(const std::vector<Item>& items, PageCache& cache);
  Block Find(const BlockHash& hash, PageCache& cache);
  Block ReadMap(const Head& head, uint32_t map, PageCache& cache);
  ItemChange Change(std::string key, const Block& block) const;

  Call& call_;
  std::string space_;
  Owner owner_;
  uint32_t max_kept_blocks_;
  PageCache kept_;
  // The pages that earlier tries found changed, and how many pages from each to load early.
  std::map<uint32_t, uint32_t> contested_;
  // A read of the page that follows the last load doubles the number of pages to load at once.
  uint32_t next_unloaded_ = 0;
  uint32_t read_ahead_ = 1;
  uint32_t map_count_ = 0;
};

}  // namespace runsdk::internal::db
