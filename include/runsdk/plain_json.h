#pragma once

// JSON as other programs write and read it, in which nothing is a tag.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/value.h"

namespace runsdk {

// A whole number past 2^53 becomes a BigInt, and what is not Unicode U+FFFD. Of two members with
// one key the first counts. Throws INVALID_VALUE.
RUNSDK_EXPORT Value ParsePlainJson(std::string_view text);

// As JSON.stringify, but it throws ValueMismatch for what that would lose, a BigInt becomes its
// digits, and bytes base64.
RUNSDK_EXPORT std::string PlainJson(const Value& value);

// These read data of any shape, and give nothing for what is not there.
RUNSDK_EXPORT Value MemberOf(const Value& object, std::string_view key);
RUNSDK_EXPORT std::string TextIn(const Value& object, std::string_view key);
RUNSDK_EXPORT std::vector<Value> ListIn(const Value& object, std::string_view key);
RUNSDK_EXPORT std::optional<double> NumberIn(const Value& object, std::string_view key);

}  // namespace runsdk
