#include "capabilities/fetch/echoes.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/model/secrets.h"
#include "base/net/url.h"
#include "base/text/encoding.h"
#include "base/text/identifier.h"

namespace runsdk::internal {
namespace {

constexpr size_t kNoEcho = std::string_view::npos;

char Lowered(char c) { return IsUpper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

// How many bytes at the start of `text`, which is not empty, are an escape of a character that is
// `wanted`; or 0.
template <class Wanted>
size_t EscapeLength(std::string_view text, const Wanted& wanted) {
  struct Numeric {
    std::string_view opening;
    size_t digits;
    int base;
  };
  static constexpr std::array<Numeric, 6> kNumeric{{{"%25", 2, 16},
                                                    {"%", 2, 16},
                                                    {"\\u", 4, 16},
                                                    {"\\x", 2, 16},
                                                    {"&#x", 0, 16},
                                                    {"&#", 0, 10}}};
  static constexpr std::array<std::pair<std::string_view, char>, 7> kNamed{{{"&amp;", '&'},
                                                                            {"&lt;", '<'},
                                                                            {"&gt;", '>'},
                                                                            {"&quot;", '"'},
                                                                            {"&apos;", '\''},
                                                                            {"+", ' '},
                                                                            {"\\t", '\t'}}};
  if (text[0] != '%' && text[0] != '\\' && text[0] != '&' && text[0] != '+') return 0;
  for (const auto& [opening, digits, base] : kNumeric) {
    if (text[0] != opening[0] || !text.starts_with(opening)) continue;
    const std::string_view rest = text.substr(opening.size(), digits > 0 ? digits : 8);
    uint8_t byte = 0;
    const auto read = std::from_chars(rest.data(), rest.data() + rest.size(), byte, base);
    const auto length = static_cast<size_t>(read.ptr - text.data());
    if (read.ec == std::errc() && wanted(Lowered(static_cast<char>(byte))))
      return length + (digits == 0 && text.substr(length).starts_with(';') ? 1 : 0);
  }
  for (const auto& [name, meant] : kNamed) {
    if (text[0] == name[0] && wanted(meant) && text.starts_with(name)) return name.size();
  }
  // JSON inside JSON has more than one backslash.
  if (text[0] != '\\') return 0;
  if (text.starts_with("\\\\") && wanted('\\')) return 2;
  const size_t slashes = text.substr(0, 8).find_first_not_of('\\');
  return slashes != std::string::npos && !IsIdentifierPart(text[slashes]) && wanted(text[slashes])
             ? slashes + 1
             : 0;
}

// Past the NUL of UTF-16, or a line break such as MIME puts into base64.
size_t PastGap(std::string_view text, size_t at) {
  using namespace std::string_view_literals;
  for (const std::string_view gap : {"\0"sv, "\r"sv, "\n"sv, "\\r"sv, "\\n"sv}) {
    if (at < text.size() && text[at] == gap[0] && text.substr(at).starts_with(gap))
      at += gap.size();
  }
  return at;
}

size_t EndOfEcho(std::string_view text, size_t at, std::string_view form, bool with_escapes) {
  const size_t start = at;
  for (const char wanted : form) {
    if (at > start && wanted != '\\') at = PastGap(text, at);
    if (at >= text.size()) return kNoEcho;
    const size_t escape =
        with_escapes ? EscapeLength(text.substr(at), [&](char c) { return c == wanted; }) : 0;
    if (escape == 0 && Lowered(text[at]) != wanted) return kNoEcho;
    at += std::max<size_t>(escape, 1);
  }
  return at;
}

}  // namespace

Echoes::Echoes(const std::vector<std::string>& tokens) {
  // A shorter piece of base64 would be found by chance.
  static constexpr size_t kLeastEncoded = 8;
  for (const std::string& token : tokens) {
    forms_.insert(forms_.end(), {token, ToHex(token)});
    for (const Base64 alphabet : {Base64::kPadded, Base64::kUrl}) {
      for (size_t before = 0; before < 3; ++before) {
        std::string encoded;
        AppendBase64(encoded, std::string(before, '\0') + token, alphabet);
        // The digits that depend on nothing but the token.
        encoded.resize((before + token.size()) * 4 / 3);
        encoded.erase(0, ((before * 4) + 2) / 3);
        if (encoded.size() >= kLeastEncoded) forms_.push_back(encoded);
      }
    }
  }
  for (std::string& form : forms_) form = LowerCase(form);
  std::ranges::sort(forms_);
  forms_.erase(std::ranges::unique(forms_).begin(), forms_.end());
}

void Echoes::Scrub(std::string& text) const {
  if (forms_.empty()) return;
  std::array<bool, 256> may_start{};
  for (const std::string& form : forms_) may_start.at(static_cast<unsigned char>(form[0])) = true;
  const auto starts = [&](char c) { return may_start.at(static_cast<unsigned char>(c)); };
  std::string out;
  size_t copied = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!starts(Lowered(text[at])) && EscapeLength(std::string_view(text).substr(at), starts) == 0)
      continue;
    size_t end = 0;
    for (const std::string& form : forms_) {
      for (const bool with_escapes : {false, true}) {
        if (const size_t found = EndOfEcho(text, at, form, with_escapes); found != kNoEcho)
          end = std::max(end, found);
      }
    }
    if (end == 0) continue;
    out.append(text, copied, at - copied).append(kRedacted);
    copied = end;
    at = end - 1;
  }
  if (copied > 0) text = std::move(out.append(text, copied));
}

}  // namespace runsdk::internal
