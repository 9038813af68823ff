#pragma once

#include <cstdint>
#include <string_view>

namespace runsdk::internal {

// Checks untrusted text against the value format, in linear time. Whatever two readers could take
// differently is refused: duplicate keys, unknown or misspelt tags, numbers out of range.
// Throws as Value::Parse does. Returns whether there is white space between the tokens.
bool CheckValueText(std::string_view text, int64_t max_depth, int64_t max_bytes);

}  // namespace runsdk::internal
