#pragma once

// Numbers that are written as decimal text, such as amounts of money that cross as strings.

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/model/secrets.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// Returns the number in millionths, rounded up and capped at `most`. Returns nullopt if the text is
// negative or not a number.
std::optional<int64_t> Millionths(std::string_view text, int64_t most);

// Returns the named `arguments` with each decimal string at `places` replaced by a number. If the
// nearest double would print with different digits, the adjacent double on the decimal's side is
// used. The number then compares with any bound of up to 15 digits just as the decimal does.
Value WithDecimalsAsNumbers(const Value& arguments, const Places& places);

// Like WithDecimalsAsNumbers, but for display and receipts: a string is kept if no double prints
// with the same digits.
Value WithExactDecimalsAsNumbers(const Value& arguments, const Places& places);

}  // namespace runsdk::internal
