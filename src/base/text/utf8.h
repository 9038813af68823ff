#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "runsdk/export.h"

namespace runsdk::internal {

constexpr bool IsHighSurrogate(char32_t unit) { return unit >= 0xD800 && unit <= 0xDBFF; }
constexpr bool IsLowSurrogate(char32_t unit) { return unit >= 0xDC00 && unit <= 0xDFFF; }
constexpr bool IsSurrogate(char32_t unit) { return unit >= 0xD800 && unit <= 0xDFFF; }
constexpr char32_t JoinSurrogates(char32_t high, char32_t low) {
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

struct CodePoint {
  char32_t value = 0;
  // 0 if the bytes are not UTF-8.
  size_t length = 0;
};

// The code point at the start of `text`, which is not empty.
CodePoint FirstCodePoint(std::string_view text);

// The offset of the first byte that is not UTF-8, or npos.
size_t FindInvalidUtf8(std::string_view text);
inline bool IsUtf8(std::string_view text) {
  return FindInvalidUtf8(text) == std::string_view::npos;
}

void AppendUtf8(std::string& out, char32_t code_point);

// For messages: at most about `max_bytes` of valid UTF-8, with U+FFFD for each byte that was not.
RUNSDK_EXPORT std::string Excerpt(std::string_view text, size_t max_bytes);

}  // namespace runsdk::internal
