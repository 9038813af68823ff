#pragma once

// The characters of identifiers, in any script.

#include <string_view>

namespace runsdk::internal {

// Whether an identifier can start with this character: a letter, `_` or `$`. The letters that show
// as nothing do not count, since two names could then look the same.
bool StartsIdentifier(char32_t character);
// Whether it can come later in an identifier, as digits and combining marks also can.
bool ContinuesIdentifier(char32_t character);

// Whether JavaScript can write this word after a dot. False if it is not UTF-8.
bool IsUnicodeIdentifier(std::string_view word);

}  // namespace runsdk::internal
