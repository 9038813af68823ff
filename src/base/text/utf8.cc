#include "base/text/utf8.h"

#include <simdutf.h>

#include <cstdint>

namespace runsdk::internal {

CodePoint FirstCodePoint(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {.value = lead, .length = 1};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const size_t length = size_t{2} + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  if (text.size() < length) return {};
  char32_t value = lead & (0xFFU >> (length + 1));
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<uint8_t>(text[i]);
    if ((next & 0xC0) != 0x80) return {};
    value = (value << 6) | (next & 0x3F);
  }
  const bool overlong = (length == 3 && value < 0x800) || (length == 4 && value < 0x10000);
  if (overlong || IsSurrogate(value) || value > 0x10FFFF) return {};
  return {.value = value, .length = length};
}

size_t FindInvalidUtf8(std::string_view text) {
  const simdutf::result found = simdutf::validate_utf8_with_errors(text.data(), text.size());
  return found.is_ok() ? std::string_view::npos : found.count;
}

void AppendUtf8(std::string& out, char32_t code_point) {
  if (code_point < 0x80) {
    out += static_cast<char>(code_point);
    return;
  }
  int rest = 1 + (code_point >= 0x800 ? 1 : 0) + (code_point >= 0x10000 ? 1 : 0);
  out += static_cast<char>((0xFF80U >> rest) | (code_point >> (6 * rest)));
  while (rest-- > 0) out += static_cast<char>(0x80 | ((code_point >> (6 * rest)) & 0x3F));
}

std::string Excerpt(std::string_view text, size_t max_bytes) {
  std::string out;
  while (!text.empty() && out.size() < max_bytes) {
    const CodePoint next = FirstCodePoint(text);
    AppendUtf8(out, next.length == 0 ? U'\uFFFD' : next.value);
    text.remove_prefix(next.length == 0 ? 1 : next.length);
  }
  if (!text.empty()) out += "...";
  return out;
}

}  // namespace runsdk::internal
