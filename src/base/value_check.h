#pragma once

#include <cstdint>
#include <string_view>

namespace runsdk::internal {

struct CheckedText {
  // With each shared part counted at each use, and each hole as five bytes.
  int64_t expanded_bytes = 0;
  bool has_white_space = false;
};

// Checks untrusted text against the value format, in linear time. Whatever two readers could take
// differently is refused: duplicate keys, unknown or misspelt tags, numbers out of range.
// Throws as Value::Parse does.
CheckedText CheckValueText(std::string_view text, int64_t max_depth, int64_t max_bytes);

}  // namespace runsdk::internal
