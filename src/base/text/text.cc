#include "runsdk/text.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <utility>

#include "base/text/utf8.h"

namespace runsdk {
namespace {

using internal::AppendUtf8;

std::optional<std::string> FromUtf16(std::string_view bytes, bool little_endian) {
  if (bytes.size() % 2 != 0) return std::nullopt;
  const auto unit_at = [&](size_t at) -> char32_t {
    const auto first = static_cast<uint8_t>(bytes[at]);
    const auto second = static_cast<uint8_t>(bytes[at + 1]);
    return static_cast<char32_t>(little_endian ? (second << 8 | first) : (first << 8 | second));
  };
  std::string out;
  out.reserve(bytes.size() / 2);
  for (size_t at = 0; at < bytes.size(); at += 2) {
    char32_t unit = unit_at(at);
    if (internal::IsHighSurrogate(unit) && at + 2 < bytes.size() &&
        internal::IsLowSurrogate(unit_at(at + 2))) {
      at += 2;
      unit = internal::JoinSurrogates(unit, unit_at(at));
    }
    if (unit == 0 || internal::IsSurrogate(unit)) return std::nullopt;
    AppendUtf8(out, unit);
  }
  return out;
}

// Without a mark, UTF-16 is told from binary data by being nearly all printable ASCII.
std::optional<std::string> FromUnmarkedUtf16(std::string_view bytes) {
  for (const bool little_endian : {true, false}) {
    auto text = FromUtf16(bytes, little_endian);
    if (!text) continue;
    const auto is_ascii = [](char c) { return static_cast<uint8_t>(c) < 0x80; };
    const auto is_control = [](char c) {
      return static_cast<uint8_t>(c) < 0x20 && c != '\t' && c != '\n' && c != '\r';
    };
    const auto ascii = static_cast<size_t>(std::ranges::count_if(*text, is_ascii));
    if (ascii >= 4 && ascii * 4 >= bytes.size() / 2 * 3 &&
        std::ranges::none_of(*text, is_control)) {
      return text;
    }
  }
  return std::nullopt;
}

bool IsHidden(char32_t c) {
  static constexpr std::array<std::pair<char32_t, char32_t>, 13> kRanges = {{
      {0x00, 0x08},        // controls, but for tab and line feed
      {0x0B, 0x1F},        //
      {0x7F, 0x9F},        //
      {0xAD, 0xAD},        // soft hyphen
      {0x061C, 0x061C},    // Arabic letter mark
      {0x180E, 0x180E},    // Mongolian vowel separator
      {0x200B, 0x200F},    // zero-width characters, direction marks
      {0x2028, 0x202E},    // line separators, direction overrides
      {0x2060, 0x206F},    // invisible operators, direction isolates
      {0x3164, 0x3164},    // Hangul filler
      {0xFEFF, 0xFEFF},    // byte order mark
      {0xFFF9, 0xFFFB},    // annotation marks
      {0xE0000, 0xE007F},  // tags
  }};
  return std::ranges::any_of(kRanges,
                             [c](auto range) { return c >= range.first && c <= range.second; });
}

}  // namespace

std::optional<std::string> DecodeText(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return FromUtf16(bytes.substr(2), true);
  if (bytes.starts_with("\xFE\xFF")) return FromUtf16(bytes.substr(2), false);
  if (bytes.find('\0') != std::string_view::npos) return FromUnmarkedUtf16(bytes);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  if (!internal::IsUtf8(bytes)) return std::nullopt;
  return std::string(bytes);
}

std::string VisibleText(std::string_view text) {
  std::string out;
  std::array<char, 24> escape{};
  while (!text.empty()) {
    const internal::CodePoint next = internal::FirstCodePoint(text);
    if (next.length == 0) {
      std::snprintf(escape.data(), escape.size(), "\\x%02x", static_cast<uint8_t>(text[0]));
      out += escape.data();
    } else if (IsHidden(next.value)) {
      // As JSON writes them, so that JSON stays JSON.
      const auto point = static_cast<unsigned>(next.value);
      if (point <= 0xFFFF) {
        std::snprintf(escape.data(), escape.size(), "\\u%04x", point);
      } else {
        std::snprintf(escape.data(), escape.size(), "\\u%04x\\u%04x", 0xD7C0 + (point >> 10),
                      0xDC00 + (point & 0x3FF));
      }
      out += escape.data();
    } else {
      out += text.substr(0, next.length);
    }
    text.remove_prefix(std::max<size_t>(next.length, 1));
  }
  return out;
}

std::string FormatTime(Time time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t epoch = seconds.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&epoch, &parts);
  const int year = parts.tm_year + 1900;
  std::array<char, 80> text{};
  std::snprintf(text.data(), text.size(),
                year >= 0 && year <= 9999 ? "%04d-%02d-%02dT%02d:%02d:%02d"
                                          : "%+07d-%02d-%02dT%02d:%02d:%02d",
                year, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec);
  std::string out = text.data();
  if (time != seconds) out += "." + std::to_string(1000 + (time - seconds).count()).substr(1);
  return out + "Z";
}

}  // namespace runsdk
