#include "base/value/json_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <utility>

#include "base/text/encoding.h"
#include "base/text/utf8.h"

namespace runsdk {

Value ValueAccess::Own(std::string text) {
  auto owner = std::make_shared<const internal::ValueText>(std::move(text));
  const std::string_view view = owner->text();
  return {std::move(owner), view};
}

namespace internal {
namespace {

// The offset just past the string that opens at `at`.
size_t StringEnd(std::string_view text, size_t at) {
  for (;;) {
    at = text.find('"', at + 1);
    size_t backslashes = 0;
    while (text[at - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return at + 1;
  }
}

char32_t HexUnit(std::string_view digits) {
  uint32_t unit = 0;
  std::from_chars(digits.begin(), digits.begin() + 4, unit, 16);
  return unit;
}

constexpr size_t kSmallText = 2048;
constexpr size_t kSmallContainer = 64;

constexpr std::string_view kEscapeLetters = "\"\\/bfnrt";
constexpr std::string_view kEscapedCharacters = "\"\\/\b\f\n\r\t";

}  // namespace

Tagged SplitTag(std::string_view text) {
  if (!text.starts_with(kTagOpening)) return {};
  text.remove_prefix(kTagOpening.size());
  text.remove_suffix(1);
  Tagged result{.tag = text.substr(0, text.find('"')), .payload = {}};
  text.remove_prefix(result.tag.size());
  if (text.starts_with(kTagMiddle)) result.payload = text.substr(kTagMiddle.size());
  return result;
}

size_t BytesPerElement(std::string_view tag) {
  static constexpr std::array<std::pair<std::string_view, size_t>, 14> kTypes = {{
      {"Uint8Array", 1},
      {"ArrayBuffer", 1},
      {"DataView", 1},
      {"Int8Array", 1},
      {"Uint8ClampedArray", 1},
      {"Int16Array", 2},
      {"Uint16Array", 2},
      {"Float16Array", 2},
      {"Int32Array", 4},
      {"Uint32Array", 4},
      {"Float32Array", 4},
      {"Float64Array", 8},
      {"BigInt64Array", 8},
      {"BigUint64Array", 8},
  }};
  for (const auto& [name, size] : kTypes) {
    if (name == tag) return size;
  }
  return 0;
}

size_t ValueText::SizeOfContainer(const char* start) const {
  if (text_.size() < kSmallText || text_.size() > UINT32_MAX) return 0;
  std::call_once(indexed_, [this] { Index(); });
  const auto offset = static_cast<uint32_t>(start - text_.data());
  const auto found = std::ranges::lower_bound(containers_, std::pair(offset, 0U));
  return found != containers_.end() && found->first == offset ? found->second : 0;
}

void ValueText::Index() const {
  std::vector<size_t> open;
  for (size_t at = 0; at < text_.size(); at = text_[at] == '"' ? StringEnd(text_, at) : at + 1) {
    if (text_[at] == '[' || text_[at] == '{') {
      open.push_back(containers_.size());
      containers_.emplace_back(at, 0);
    } else if (text_[at] == ']' || text_[at] == '}') {
      auto& [offset, size] = containers_[open.back()];
      open.pop_back();
      size = static_cast<uint32_t>(at + 1 - offset);
      // A small container's children are smaller, and were already dropped, so it is the last
      // entry.
      if (size < kSmallContainer) containers_.pop_back();
    }
  }
}

std::string_view Items::Next() {
  const bool is_container = rest_[0] == '[' || rest_[0] == '{';
  size_t at = is_container && whole_ != nullptr ? whole_->SizeOfContainer(&rest_.front()) : 0;
  for (size_t depth = 0; at < rest_.size();) {
    const char c = rest_[at];
    if (c == '"') {
      at = StringEnd(rest_, at);
      continue;
    }
    if (depth == 0 && (c == ',' || c == ':')) break;
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
    ++at;
  }
  const std::string_view item = rest_.substr(0, at);
  rest_.remove_prefix(at < rest_.size() ? at + 1 : at);
  return item;
}

std::string Unquote(std::string_view quoted) {
  std::string_view rest = quoted.substr(1, quoted.size() - 2);
  std::string out;
  out.reserve(rest.size());
  for (size_t at = rest.find('\\'); at != std::string_view::npos; at = rest.find('\\')) {
    out += rest.substr(0, at);
    const char letter = rest[at + 1];
    rest.remove_prefix(at + 2);
    if (letter != 'u') {
      out += kEscapedCharacters[kEscapeLetters.find(letter)];
      continue;
    }
    char32_t unit = HexUnit(rest);
    rest.remove_prefix(4);
    if (IsHighSurrogate(unit)) {
      unit = JoinSurrogates(unit, HexUnit(rest.substr(2)));
      rest.remove_prefix(6);
    }
    AppendUtf8(out, unit);
  }
  out += rest;
  return out;
}

void AppendQuoted(std::string& out, std::string_view utf8) {
  out += '"';
  size_t copied = 0;
  for (size_t at = 0; at < utf8.size(); ++at) {
    const char c = utf8[at];
    if (static_cast<uint8_t>(c) >= 0x20 && c != '"' && c != '\\') continue;
    out += utf8.substr(copied, at - copied);
    copied = at + 1;
    out += '\\';
    if (const size_t known = kEscapedCharacters.find(c); known != std::string_view::npos) {
      out += kEscapeLetters[known];
    } else {
      out += "u00" + ToHex(utf8.substr(at, 1));
    }
  }
  out += utf8.substr(copied);
  out += '"';
}

std::optional<double> ParseNumber(std::string_view text) {
  double number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

std::string WithoutWhiteSpace(std::string_view json) {
  std::string out;
  out.reserve(json.size());
  for (size_t at = 0; at < json.size();) {
    const size_t end = json[at] == '"' ? StringEnd(json, at) : at + 1;
    if (json[at] > ' ') out += json.substr(at, end - at);
    at = end;
  }
  return out;
}

}  // namespace internal
}  // namespace runsdk
