#pragma once

#include <array>
#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <utility>

namespace runsdk::internal::db {

// Names a block by its bytes. A block that has only zeros is not stored, and its hash is all zeros.
using BlockHash = std::array<char, 16>;
// A page of the database, or a map, which lists the hashes of pages.
using Block = std::shared_ptr<const std::string>;

// The blocks that were used last. A block is found by its hash, so it is never out of date.
class PageCache {
 public:
  explicit PageCache(size_t max_blocks) : max_blocks_(max_blocks) {}

  // Returns null if the cache lacks the block.
  Block Find(const BlockHash& hash) {
    const auto found = places_.find(hash);
    if (found == places_.end()) return nullptr;
    recent_.splice(recent_.begin(), recent_, found->second);
    return found->second->second;
  }

  void Add(const BlockHash& hash, Block block) {
    if (Find(hash)) return;
    recent_.emplace_front(hash, std::move(block));
    places_[hash] = recent_.begin();
    if (recent_.size() <= max_blocks_) return;
    places_.erase(recent_.back().first);
    recent_.pop_back();
  }

 private:
  using Entries = std::list<std::pair<BlockHash, Block>>;

  size_t max_blocks_;
  Entries recent_;
  std::map<BlockHash, Entries::iterator> places_;
};

}  // namespace runsdk::internal::db
