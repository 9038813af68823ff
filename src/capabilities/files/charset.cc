#include "capabilities/files/charset.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <set>
#include <system_error>

#include "base/net/url.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "capabilities/files/patch.h"
#include "runsdk/value.h"

namespace runsdk::internal {

struct Charset::Entry {
  std::string_view name;
  // Further names, without punctuation and separated by spaces.
  std::string_view aliases{};
  // Set for an encoding with several bytes in a character. iconv knows the others by `name`.
  const char* multibyte_name = nullptr;
  std::string_view mark{};
};

namespace {

// The East Asian names stand for the supersets that Windows writes, as they do on the web.
constexpr auto kCharsets = std::to_array<Charset::Entry>({
    {"utf-8", "", "UTF-8", kUtf8Mark},
    {"utf-16le", "utf16 ucs2", "UTF-16LE", "\xFF\xFE"},
    {"utf-16be", "", "UTF-16BE", "\xFE\xFF"},
    {"shift_jis", "sjis cp932 windows31j", "CP932"},
    {"euc-jp", "", "EUC-JP"},
    {"iso-2022-jp", "", "ISO-2022-JP"},
    {"gbk", "gb2312 cp936", "GBK"},
    {"gb18030", "", "GB18030"},
    {"big5", "cp950", "CP950"},
    {"euc-kr", "cp949", "CP949"},
    {"us-ascii", "ascii"},
    {"iso-8859-1", "latin1"},
    {"iso-8859-2", "latin2"},
    {"iso-8859-3"},
    {"iso-8859-4"},
    {"iso-8859-5"},
    {"iso-8859-6"},
    {"iso-8859-7"},
    {"iso-8859-8"},
    {"iso-8859-9", "latin5"},
    {"iso-8859-10"},
    {"iso-8859-13"},
    {"iso-8859-14"},
    {"iso-8859-15", "latin9"},
    {"iso-8859-16"},
    {"windows-874", "cp874 tis620"},
    {"windows-1250", "cp1250"},
    {"windows-1251", "cp1251"},
    {"windows-1252", "cp1252"},
    {"windows-1253", "cp1253"},
    {"windows-1254", "cp1254"},
    {"windows-1255", "cp1255"},
    {"windows-1256", "cp1256"},
    {"windows-1257", "cp1257"},
    {"windows-1258", "cp1258"},
    {"koi8-r"},
    {"koi8-u"},
    {"macintosh", "macroman"},
    {"cp437", "ibm437"},
    {"cp850", "ibm850"},
    {"cp866", "ibm866"},
});

std::string BareName(std::string_view name) {
  std::string bare = LowerCase(name);
  std::erase_if(bare, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return bare;
}

std::string IconvName(const Charset::Entry& entry) {
  return entry.multibyte_name != nullptr ? entry.multibyte_name : std::string(entry.name);
}

std::optional<std::string> Transcode(std::string_view input, const std::string& from,
                                     const std::string& to) {
  iconv_t opened = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1)
    throw std::system_error(errno, std::generic_category(), "iconv_open");
  const std::unique_ptr<void, int (*)(iconv_t)> owner(opened, iconv_close);
  // iconv does not write to its input.
  char* in = const_cast<char*>(input.data());
  size_t in_left = input.size();
  std::string output;
  std::array<char, 16384> piece{};
  // A last call without input ends a stateful encoding.
  for (bool is_last = false; !is_last;) {
    is_last = in_left == 0;
    char* out = piece.data();
    size_t out_left = piece.size();
    const size_t result = iconv(opened, is_last ? nullptr : &in, &in_left, &out, &out_left);
    if (result == static_cast<size_t>(-1) && errno != E2BIG) return std::nullopt;
    output.append(piece.data(), out);
  }
  return output;
}

// ISO 8859 leaves these bytes to control codes, so text that has them is in a Windows encoding.
bool HasWindowsBytes(std::string_view bytes) {
  return std::ranges::any_of(bytes, [](char c) { return (c & 0xE0) == 0x80; });
}

}  // namespace

Charset::Charset() : entry_(kCharsets.data()) {}

Charset Charset::Named(std::string_view name) {
  const std::string bare = BareName(name);
  for (const Entry& entry : kCharsets) {
    const bool is_alias = !bare.empty() && std::ranges::count(Split(entry.aliases, ' '), bare) > 0;
    if (is_alias || bare == BareName(entry.name)) return Charset(entry);
  }
  throw ValueMismatch(
      "\"" + Excerpt(name, 40) +
      "\" is not a known encoding of text, such as utf-8, utf-16le, windows-1252 or "
      "shift_jis. For bytes, use files.readBytes, or write a Uint8Array");
}

std::optional<Charset> Charset::Marking(std::string_view bytes) {
  for (const Entry& entry : kCharsets) {
    if (!entry.mark.empty() && bytes.starts_with(entry.mark)) return Charset(entry);
  }
  return std::nullopt;
}

std::string Charset::name() const { return std::string(entry_->name); }
bool Charset::is_single_byte() const { return entry_->multibyte_name == nullptr; }
std::string_view Charset::mark() const { return entry_->mark; }

std::optional<std::string> Charset::Decode(std::string_view bytes) const {
  if (entry_->name.starts_with("iso-8859") && HasWindowsBytes(bytes)) return std::nullopt;
  std::optional<std::string> text =
      *this == Charset() ? std::string(bytes) : Transcode(bytes, IconvName(*entry_), "UTF-8");
  if (text && !IsPlainText(*text)) return std::nullopt;
  return text;
}

std::optional<std::string> Charset::Encode(std::string_view text) const {
  if (*this == Charset()) return std::string(text);
  std::optional<std::string> bytes = Transcode(text, "UTF-8", IconvName(*entry_));
  // iconv drops some characters, and replaces others by lookalikes, without an error.
  if (bytes && Decode(*bytes) != text) return std::nullopt;
  return bytes;
}

std::string_view Charset::FirstMisfit(std::string_view text) const {
  std::set<std::string_view> tried;
  while (!text.empty()) {
    const std::string_view character =
        text.substr(0, std::max<size_t>(FirstCodePoint(text).length, 1));
    if (tried.insert(character).second && !Encode(character)) return character;
    text.remove_prefix(character.size());
  }
  return {};
}

}  // namespace runsdk::internal
