#include "base/text/letters.h"

// Its tables are headers alone, so the host loads no ICU and depends on no locale.
#include <boost/spirit/home/support/char_encoding/unicode/query.hpp>

#include "base/text/utf8.h"

namespace runsdk::internal {

namespace ucd = boost::spirit::ucd;

bool StartsIdentifier(char32_t character) {
  // The one letter that Unicode keeps for syntax.
  static constexpr char32_t kVerticalTilde = 0x2E2F;
  const bool is_letter = ucd::get_major_category(character) == ucd::properties::letter ||
                         ucd::get_category(character) == ucd::properties::letter_number;
  return character == '_' || character == '$' ||
         (is_letter && character != kVerticalTilde &&
          !ucd::is_default_ignorable_code_point(character));
}

bool ContinuesIdentifier(char32_t character) {
  const ucd::properties::category category = ucd::get_category(character);
  const bool is_mark =
      category == ucd::properties::nonspacing_mark || category == ucd::properties::spacing_mark;
  return StartsIdentifier(character) || ucd::is_decimal_number(character) ||
         (is_mark && !ucd::is_default_ignorable_code_point(character));
}

bool IsUnicodeIdentifier(std::string_view word) {
  for (size_t at = 0; at < word.size();) {
    const auto [character, length] = FirstCodePoint(word.substr(at));
    if (length == 0 || !(at == 0 ? StartsIdentifier(character) : ContinuesIdentifier(character)))
      return false;
    at += length;
  }
  return !word.empty();
}

}  // namespace runsdk::internal
