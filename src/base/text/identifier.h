#pragma once

#include <algorithm>
#include <string_view>

namespace runsdk::internal {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool IsLower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool IsIdentifierPart(char c) {
  return IsLower(c) || IsUpper(c) || IsDigit(c) || c == '_' || c == '$';
}

// Whether JavaScript can write this word after a dot. Only ASCII counts.
constexpr bool IsIdentifier(std::string_view word) {
  return !word.empty() && !IsDigit(word[0]) && std::ranges::all_of(word, IsIdentifierPart);
}

}  // namespace runsdk::internal
