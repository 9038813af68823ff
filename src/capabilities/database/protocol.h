#pragma once

// What the host and runsdk-database, the sandboxed program that runs SQLite, say to each other. The
// host sends kRun. The program then reads and writes pages, and ends with kResults or kFailure.
// Both are on one machine, so numbers are in its byte order.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace runsdk::internal::db {

// Part of the stored format. In base64, a page is still too small to become a content of the store.
inline constexpr size_t kPageBytes = 8192;
// The program's first argument. Change it with every change to the messages.
inline constexpr std::string_view kProtocolFlag = "--protocol=2";

enum class Message : uint8_t {
  // From the program, once it is locked in.
  kReady = 1,
  // A RunHeader. Then for each statement its SQL as a text, a StatementHeader and its parameters.
  // A parameter is a cell, with a text before it if it has a name.
  kRun,
  // The page's number, from 0. The host answers with kPage or kNoPage.
  kReadPage,
  kPage,
  kNoPage,
  // The page's number, and then its bytes. It has no answer.
  kWritePage,
  // For each statement, a list of the parts that Part names.
  kResults,
  // SQLite's extended code, the statement's index, and the message as a text.
  kFailure,
  // Before kResults, if the RunHeader asks for it. For each use of a table, a TableUse and then the
  // table's name in lower case, as a text.
  kTables,
};

enum class TableUse : uint8_t {
  kRead,
  // Rows may be added, changed or removed.
  kWrite,
  // Rows may be changed or removed.
  kOverwrite,
};

// A message is its kind, the size of its body, and the body.
inline constexpr size_t kMessageHeaderBytes = sizeof(Message) + sizeof(uint32_t);

struct RunHeader {
  uint32_t page_count = 0;
  uint32_t statements = 0;
  uint32_t max_result_bytes = 0;
  // The database is not as the program left it, so the program must forget what it has cached.
  uint8_t reopens = 0;
  uint8_t may_write = 0;
  uint8_t first_row_only = 0;
  uint8_t lists_tables = 0;
};

struct StatementHeader {
  uint32_t parameters = 0;
  uint32_t has_names = 0;
};

// A cell is one of these, and then an int64_t, a double or a text, unless it is null.
enum class Cell : uint8_t { kNull, kInteger, kReal, kText, kBlob };

enum class Part : uint8_t {
  // The number of columns, and each name as a text.
  kColumns,
  // A cell for each column.
  kRow,
  // Two cells: the number of changed rows, and the last rowid that was inserted.
  kEnd,
};

class BadMessage : public std::runtime_error {
 public:
  BadMessage() : std::runtime_error("a malformed message") {}
};

class MessageWriter {
 public:
  explicit MessageWriter(Message kind) { Put(kind).Put(uint32_t{0}); }

  template <class T>
    requires(std::has_unique_object_representations_v<T> || std::is_same_v<T, double>)
  MessageWriter& Put(const T& value) {
    return PutRaw({reinterpret_cast<const char*>(&value), sizeof value});
  }
  MessageWriter& PutText(std::string_view text) {
    return Put(static_cast<uint32_t>(text.size())).PutRaw(text);
  }
  MessageWriter& PutRaw(std::string_view bytes) {
    bytes_ += bytes;
    return *this;
  }

  size_t size() const { return bytes_.size(); }

  // The view lasts as long as this writer.
  std::string_view Finish() {
    const auto body = static_cast<uint32_t>(bytes_.size() - kMessageHeaderBytes);
    std::memcpy(bytes_.data() + sizeof(Message), &body, sizeof body);
    return bytes_;
  }

 private:
  std::string bytes_;
};

// Each method throws BadMessage if too few bytes are left.
class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  T Take() {
    std::array<char, sizeof(T)> bytes{};
    TakeRaw(bytes.size()).copy(bytes.data(), bytes.size());
    return std::bit_cast<T>(bytes);
  }
  std::string_view TakeText() { return TakeRaw(Take<uint32_t>()); }
  std::string_view TakeRaw(size_t size) {
    if (size > rest_.size()) throw BadMessage();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace runsdk::internal::db
