#pragma once

// Splits text of any script into words that can be compared.

#include <functional>
#include <string_view>

namespace runsdk::internal {

enum class WordKind : unsigned char {
  // A word of a script that puts spaces between words.
  kWord,
  // Chinese, Japanese, Thai and the like do not show where their words end, and Korean attaches its
  // particles. Their text yields each character, and each pair of neighbours.
  kLoneCharacter,
  kCharacterOfPair,
  kPair,
};

// Visits the words in UTF-8, without case, accents and variants such as full-width letters.
// getHTTPStatus and get_http_status have the same words.
void ForEachWord(std::string_view text,
                 const std::function<void(std::string_view, WordKind)>& visit);

}  // namespace runsdk::internal
