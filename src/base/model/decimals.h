#pragma once

// Numbers that are written as decimal text, such as amounts of money that cross as strings.

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/model/secrets.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// The number in millionths, rounded up, and at most `most`. Nothing if the text is negative or is
// no number.
std::optional<int64_t> Millionths(std::string_view text, int64_t most);

// The named `arguments`, with a number for each decimal string at `places`. Where the nearest
// double would be written with other digits, its neighbour on the side of the decimal stands in. So
// the number compares with any bound of up to 15 digits as the decimal does.
Value WithDecimalsAsNumbers(const Value& arguments, const Places& places);

// The same for people and receipts, so a string stays if no number has its digits.
Value WithExactDecimalsAsNumbers(const Value& arguments, const Places& places);

}  // namespace runsdk::internal
