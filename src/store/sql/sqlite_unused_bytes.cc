// The numbers in this file come from https://sqlite.org/fileformat2.html.

#include "store/sql/sqlite_unused_bytes.h"

#include <sqlite3.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "store/sql/database.h"

namespace runsdk::internal::sql {
namespace {

void RequireFileAccess(int status) {
  if (status != SQLITE_OK) throw Failed(sqlite3_errstr(status));
}

std::string ReadFileBytes(sqlite3_file& file, int64_t offset, size_t size) {
  std::string bytes(size, '\0');
  RequireFileAccess(file.pMethods->xRead(&file, bytes.data(), static_cast<int>(size), offset));
  return bytes;
}

size_t BigEndianAt(std::string_view bytes, size_t offset, size_t size) {
  size_t number = 0;
  for (const char byte : bytes.substr(offset, size))
    number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

// Zeroes the gap between the cell pointers and the cells, and the body of each free block. Returns
// false if the page is malformed.
bool ZeroUnusedInPage(std::string& page) {
  const size_t type = BigEndianAt(page, 0, 1);
  const bool is_leaf = type == 10 || type == 13;
  if (!is_leaf && type != 2 && type != 5) return false;
  const size_t pointers = is_leaf ? 8 : 12;
  const size_t gap = pointers + 2 * BigEndianAt(page, 3, 2);
  size_t cells = BigEndianAt(page, 5, 2);
  if (cells == 0) cells = 65536;
  if (gap > cells || cells > page.size()) return false;

  // Refuses a range in which a cell starts, so that a damaged header cannot cause more damage.
  const auto zero = [&](size_t start, size_t end) {
    if (page.find_first_not_of('\0', start) >= end) return true;
    for (size_t pointer = pointers; pointer < gap; pointer += 2) {
      const size_t cell = BigEndianAt(page, pointer, 2);
      if (cell >= start && cell < end) return false;
    }
    std::fill_n(page.data() + start, end - start, '\0');
    return true;
  };
  if (!zero(gap, cells)) return false;

  // A free block starts with the offset of the next block and its own size.
  size_t end = cells;
  for (size_t block = BigEndianAt(page, 1, 2); block != 0; block = BigEndianAt(page, block, 2)) {
    if (block < end || block + 4 > page.size()) return false;
    end = block + BigEndianAt(page, block + 2, 2);
    if (end < block + 4 || end > page.size() || !zero(block + 4, end)) return false;
  }
  return true;
}

class DatabasePages {
 public:
  explicit DatabasePages(sqlite3_file& file) : file_(file) {
    const std::string header = ReadFileBytes(file, 0, 100);
    if (BigEndianAt(header, 52, 4) == 0) throw Failed("the database has no auto_vacuum");
    const size_t size = BigEndianAt(header, 16, 2);
    page_bytes_ = size == 1 ? 65536 : static_cast<int64_t>(size);
    usable_bytes_ = static_cast<size_t>(page_bytes_) - BigEndianAt(header, 20, 1);
  }

  std::string Read(int64_t number) const {
    return ReadFileBytes(file_, (number - 1) * page_bytes_, usable_bytes_);
  }

  void Write(int64_t number, std::string_view page) const {
    RequireFileAccess(file_.pMethods->xWrite(&file_, page.data(), static_cast<int>(page.size()),
                                             (number - 1) * page_bytes_));
  }

  // A page's own bytes do not say what kind it is. The pointer map, which auto_vacuum keeps, does:
  // each page of the map has an entry of five bytes for each of the pages that follow it.
  bool IsBtree(int64_t number) {
    static constexpr char kRoot = 1;
    static constexpr char kBelowRoot = 5;
    const int64_t lock_page = 0x40000000 / page_bytes_ + 1;
    const auto period = static_cast<int64_t>(usable_bytes_ / 5 + 1);
    int64_t map_number = (number - 2) / period * period + 2;
    if (map_number == lock_page) ++map_number;
    if (number <= map_number || number == lock_page) return false;
    if (map_number != map_number_) {
      map_ = Read(map_number);
      map_number_ = map_number;
    }
    const char kind = map_.at(static_cast<size_t>(number - map_number - 1) * 5);
    return kind == kRoot || kind == kBelowRoot;
  }

 private:
  sqlite3_file& file_;
  int64_t page_bytes_ = 0;
  size_t usable_bytes_ = 0;
  // The page of the pointer map that was read last.
  int64_t map_number_ = 0;
  std::string map_;
};

}  // namespace

void ZeroUnusedBytes(sqlite3_file& file, int64_t first, int64_t last) {
  DatabasePages pages(file);
  for (int64_t number = first; number <= last; ++number) {
    if (!pages.IsBtree(number)) continue;
    const std::string before = pages.Read(number);
    std::string page = before;
    if (!ZeroUnusedInPage(page))
      throw Failed("page " + std::to_string(number) + " of the database is malformed");
    if (page != before) pages.Write(number, page);
  }
}

}  // namespace runsdk::internal::sql
