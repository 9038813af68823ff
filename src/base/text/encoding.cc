#include "base/text/encoding.h"

#include <simdutf.h>

#include <charconv>

#include "base/text/identifier.h"
#include "base/text/strings.h"

namespace runsdk::internal {
namespace {

simdutf::base64_options OptionsOf(Base64 alphabet) {
  return alphabet == Base64::kPadded ? simdutf::base64_default : simdutf::base64_url;
}

}  // namespace

void AppendBase64(std::string& out, std::string_view bytes, Base64 alphabet) {
  const size_t start = out.size();
  out.resize(start + simdutf::base64_length_from_binary(bytes.size(), OptionsOf(alphabet)));
  simdutf::binary_to_base64(bytes.data(), bytes.size(), &out[start], OptionsOf(alphabet));
}

std::optional<std::string> FromBase64(std::string_view text, Base64 alphabet) {
  std::string bytes(simdutf::maximal_binary_length_from_base64(text.data(), text.size()), '\0');
  const simdutf::result decoded =
      simdutf::base64_to_binary(text.data(), text.size(), bytes.data(), OptionsOf(alphabet));
  if (decoded.is_err()) return std::nullopt;
  bytes.resize(decoded.count);
  // simdutf also takes white space, missing padding and stray bits in the last digit.
  if (ToBase64(bytes, alphabet) != text) return std::nullopt;
  return bytes;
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

std::string PercentEncoded(std::string_view text) {
  static constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (IsUpper(c) || IsLower(c) || IsDigit(c) || c == '-' || c == '.' || c == '_' || c == '~') {
      out += c;
    } else {
      out += {'%', kDigits[byte / 16U], kDigits[byte % 16U]};
    }
  }
  return out;
}

std::optional<char> PercentEscapeAt(std::string_view text, size_t at) {
  const auto byte = text[at] == '%' ? FromHex(text.substr(at + 1, 2)) : std::nullopt;
  return byte && !byte->empty() ? std::optional(byte->front()) : std::nullopt;
}

std::string PercentDecoded(std::string_view text) {
  std::string out;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::optional<char> escaped = PercentEscapeAt(text, at);
    out += escaped.value_or(text[at]);
    if (escaped) at += 2;
  }
  return out;
}

std::string_view TrimToken(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return Trim(text);
}

}  // namespace runsdk::internal
