#pragma once

// Reads and writes ordinary JSON, for exchange with other programs. Unlike in Value::Parse and
// Value::text, the key "$runsdk" has no special meaning.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/value.h"

namespace runsdk {

// Parses JSON. An integer beyond 2^53 becomes a BigInt, and invalid Unicode becomes U+FFFD. If an
// object has a key twice, the first member wins. Throws INVALID_VALUE.
RUNSDK_EXPORT Value ParsePlainJson(std::string_view text);

// Serializes like JSON.stringify, except that a BigInt becomes its digits, bytes become base64, and
// data that JSON.stringify would lose throws ValueMismatch.
RUNSDK_EXPORT std::string PlainJson(const Value& value);

// Lenient accessors for data of unknown shape. If the member is missing or has another type, they
// return an empty result and do not throw.
RUNSDK_EXPORT Value MemberOf(const Value& object, std::string_view key);
RUNSDK_EXPORT std::string TextIn(const Value& object, std::string_view key);
RUNSDK_EXPORT std::vector<Value> ListIn(const Value& object, std::string_view key);
RUNSDK_EXPORT std::optional<double> NumberIn(const Value& object, std::string_view key);

}  // namespace runsdk
