#include "base/text/words.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "base/text/identifier.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

using CodeRange = std::pair<char32_t, char32_t>;

// Other marks, such as the vowels of Hindi and Thai, tell words apart.
constexpr auto kAccents = std::to_array<CodeRange>({
    {0x0300, 0x036F},  // Latin, Greek and Cyrillic
    {0x0591, 0x05C7},  // Hebrew points
    {0x0640, 0x0640},  // Arabic elongation
    {0x064B, 0x065F},  // Arabic vowels
    {0x0670, 0x0670},
    {0x1AB0, 0x1AFF},
    {0x1DC0, 0x1DFF},
});

constexpr auto kUnspaced = std::to_array<CodeRange>({
    {0x0E00, 0x0EFF},  // Thai and Lao
    {0x1000, 0x109F},  // Myanmar
    {0x1780, 0x17FF},  // Khmer
    {0x3005, 0x9FFF},  // kana and Han
    {0xAC00, 0xD7AF},  // Hangul
    {0xF900, 0xFAFF},  // Han
    {0x20000, 0x3FFFF},
});

// Letters that Unicode does not decompose, as people type them on other keyboards.
constexpr auto kRespelt = std::to_array<std::pair<char32_t, std::string_view>>({{U'æ', "ae"},
                                                                                {U'ð', "d"},
                                                                                {U'ø', "o"},
                                                                                {U'þ', "th"},
                                                                                {U'đ', "d"},
                                                                                {U'ħ', "h"},
                                                                                {U'ı', "i"},
                                                                                {U'ł', "l"},
                                                                                {U'œ', "oe"}});

bool IsAmong(char32_t c, std::span<const CodeRange> ranges) {
  return std::ranges::any_of(
      ranges, [c](CodeRange range) { return c >= range.first && c <= range.second; });
}

enum class Role : unsigned char { kBreak, kUpper, kLower, kCaseless, kUnspaced };

Role RoleOf(char32_t c) {
  if (c < 0x80) {
    const auto ascii = static_cast<char>(c);
    if (IsLower(ascii)) return Role::kLower;
    if (IsUpper(ascii)) return Role::kUpper;
    return IsDigit(ascii) ? Role::kCaseless : Role::kBreak;
  }
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(c));
  // The categories of letters, marks and numbers come first.
  if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO) return Role::kBreak;
  if (category == UTF8PROC_CATEGORY_LU) return Role::kUpper;
  if (category == UTF8PROC_CATEGORY_LL) return Role::kLower;
  return IsAmong(c, kUnspaced) ? Role::kUnspaced : Role::kCaseless;
}

// NFKC without invisible characters.
std::u32string NormalCharacters(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; }))
    return {text.begin(), text.end()};
  const std::string valid = IsUtf8(text) ? std::string(text) : Excerpt(text, text.size() * 3);
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(valid.data()), std::ssize(valid), &mapped,
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  if (size < 0) throw std::bad_alloc();
  std::u32string characters;
  std::string_view rest(reinterpret_cast<const char*>(mapped), static_cast<size_t>(size));
  while (!rest.empty()) {
    const CodePoint next = FirstCodePoint(rest);
    characters += next.value;
    rest.remove_prefix(next.length);
  }
  return characters;
}

void AppendFolded(std::string& word, char32_t c) {
  if (c < 0x80) {
    word += static_cast<char>(IsUpper(static_cast<char>(c)) ? c - 'A' + 'a' : c);
    return;
  }
  std::array<utf8proc_int32_t, 16> parts{};
  const utf8proc_ssize_t count = utf8proc_decompose_char(
      static_cast<utf8proc_int32_t>(c), parts.data(), std::ssize(parts),
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD), nullptr);
  for (utf8proc_ssize_t i = 0; i < std::min(count, std::ssize(parts)); ++i) {
    const auto part = static_cast<char32_t>(parts.at(static_cast<size_t>(i)));
    const auto* respelt =
        std::ranges::find(kRespelt, part, &std::pair<char32_t, std::string_view>::first);
    if (respelt != kRespelt.end()) {
      word += respelt->second;
    } else if (!IsAmong(part, kAccents)) {
      AppendUtf8(word, part);
    }
  }
}

// Katakana counts as hiragana.
std::string UnspacedText(std::u32string_view characters) {
  std::string text;
  for (const char32_t c : characters) AppendUtf8(text, c >= U'ァ' && c <= U'ヶ' ? c - 0x60 : c);
  return text;
}

}  // namespace

void ForEachWord(std::string_view text,
                 const std::function<void(std::string_view, WordKind)>& visit) {
  const std::u32string normal = NormalCharacters(text);
  const std::u32string_view characters = normal;
  const auto role_at = [&](size_t at) {
    return at < characters.size() ? RoleOf(characters[at]) : Role::kBreak;
  };
  std::string word;
  Role previous = Role::kBreak;
  Role role = role_at(0);
  for (size_t at = 0; at <= characters.size(); ++at) {
    const Role next = role_at(at + 1);
    // The last capital of "HTTPStatus" starts a word, but that of "URLs" does not.
    const bool starts_word =
        role == Role::kUpper &&
        (previous != Role::kUpper || (next == Role::kLower && characters[at + 1] != 's'));
    const bool is_outside = role == Role::kBreak || role == Role::kUnspaced;
    if ((starts_word || is_outside) && !word.empty()) {
      visit(word, WordKind::kWord);
      word.clear();
    }
    if (role == Role::kUnspaced) {
      const bool is_alone = previous != role && next != role;
      visit(UnspacedText(characters.substr(at, 1)),
            is_alone ? WordKind::kLoneCharacter : WordKind::kCharacterOfPair);
      if (next == role) visit(UnspacedText(characters.substr(at, 2)), WordKind::kPair);
    } else if (role != Role::kBreak) {
      AppendFolded(word, characters[at]);
    }
    previous = std::exchange(role, next);
  }
}

}  // namespace runsdk::internal
