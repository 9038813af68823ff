#include "base/text/encoding.h"

#include <array>
#include <charconv>

namespace runsdk::internal {
namespace {

struct Alphabet {
  constexpr explicit Alphabet(std::string_view all) : digits(all) {
    values.fill(kInvalid);
    for (size_t i = 0; i < all.size(); ++i) {
      values[static_cast<uint8_t>(all[i])] = static_cast<uint8_t>(i);
    }
  }

  static constexpr uint8_t kInvalid = 0xFF;
  std::string_view digits;
  std::array<uint8_t, 256> values{};
};

const Alphabet& AlphabetOf(Base64 alphabet) {
  static constexpr Alphabet kPadded(
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
  static constexpr Alphabet kUrl(
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");
  return alphabet == Base64::kPadded ? kPadded : kUrl;
}

}  // namespace

void AppendBase64(std::string& out, std::string_view bytes, Base64 alphabet) {
  const std::string_view digits = AlphabetOf(alphabet).digits;
  const size_t length =
      alphabet == Base64::kPadded ? (bytes.size() + 2) / 3 * 4 : (bytes.size() * 4 + 2) / 3;
  out.append(length, '=');
  char* next = out.data() + out.size() - length;
  uint32_t bits = 0;
  int count = 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<uint8_t>(byte);
    for (count += 8; count >= 6; count -= 6) *next++ = digits[bits >> (count - 6) & 63];
  }
  if (count > 0) *next = digits[bits << (6 - count) & 63];
}

std::optional<std::string> FromBase64(std::string_view text, Base64 alphabet) {
  if (alphabet == Base64::kPadded) {
    if (text.size() % 4 != 0) return std::nullopt;
    for (int i = 0; i < 2 && text.ends_with('='); ++i) text.remove_suffix(1);
  }
  const auto& values = AlphabetOf(alphabet).values;
  std::string out(text.size() * 3 / 4, '\0');
  char* next = out.data();
  uint32_t bits = 0;
  int count = 0;
  for (const char digit : text) {
    const uint8_t value = values[static_cast<uint8_t>(digit)];
    if (value == Alphabet::kInvalid) return std::nullopt;
    bits = bits << 6 | value;
    count += 6;
    if (count >= 8) *next++ = static_cast<char>(bits >> (count -= 8));
  }
  if (count == 6 || (bits & ((1U << count) - 1)) != 0) return std::nullopt;
  return out;
}

std::string ToHex(std::string_view bytes) {
  static constexpr std::string_view kDigits = "0123456789abcdef";
  std::string out;
  out.reserve(bytes.size() * 2);
  for (const char byte : bytes) {
    out += kDigits[static_cast<uint8_t>(byte) >> 4];
    out += kDigits[byte & 15];
  }
  return out;
}

std::optional<std::string> FromHex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string out;
  for (const char* pair = text.begin(); pair != text.end(); pair += 2) {
    uint8_t byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    out += static_cast<char>(byte);
  }
  return out;
}

std::string_view TrimToken(std::string_view text) {
  static constexpr std::string_view kSpace = " \t\r\n";
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

}  // namespace runsdk::internal
