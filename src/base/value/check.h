#pragma once

#include <cstdint>
#include <string_view>

namespace runsdk::internal {

struct CheckedText {
  // The value's size, counting a shared part at each use, and each array hole as five bytes.
  int64_t expanded_bytes = 0;
  bool has_white_space = false;
};

// How a value that has a cycle is measured.
enum class Cycles : uint8_t {
  // A shared part counts at each use, except inside itself.
  kUnfolded,
  // Each part counts once. Stored values use this, since they must load however large they unfold.
  kAsWritten,
};

// Checks untrusted text against the value format, in time linear in `max_bytes`. It refuses
// anything that two parsers could read differently: duplicate keys, unknown or misspelt tags, and
// numbers out of range. Throws as Value::Parse does.
CheckedText CheckValueText(std::string_view text, int64_t max_depth, int64_t max_bytes,
                           Cycles cycles = Cycles::kUnfolded);

}  // namespace runsdk::internal
