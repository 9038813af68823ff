#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runsdk/export.h"
#include "runsdk/value.h"

namespace runsdk {

// Turns the bytes of a file into UTF-8 text without a byte order mark. The bytes are UTF-16 if they
// start with its mark, and otherwise UTF-8. Gives nothing if they are not valid, or hold a NUL.
RUNSDK_EXPORT std::optional<std::string> DecodeText(std::string_view bytes);

// Makes text safe to show a person. Control characters other than tab and line feed, invisible and
// direction-changing characters, and bytes that are not UTF-8 appear as escapes such as \u202e.
RUNSDK_EXPORT std::string VisibleText(std::string_view text);

// Writes a time in UTC as in "2027-01-01T09:00:00Z", with milliseconds if there are any.
RUNSDK_EXPORT std::string FormatTime(Time time);

}  // namespace runsdk
