#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runsdk/export.h"
#include "runsdk/value.h"

namespace runsdk {

// The text in a file's bytes, as UTF-8 without a byte order mark. Reads UTF-8, and UTF-16 that has
// a mark or is plainly Latin text. Gives nothing for any other bytes, or for text that holds a NUL.
RUNSDK_EXPORT std::optional<std::string> DecodeText(std::string_view bytes);

// Text that is safe to show a person: control characters but tab and line feed, invisible and
// direction-changing characters, and bytes that are not UTF-8 appear as escapes such as \u202e.
RUNSDK_EXPORT std::string VisibleText(std::string_view text);

// As in "2027-01-01T09:00:00Z", with milliseconds if there are any.
RUNSDK_EXPORT std::string FormatTime(Time time);

}  // namespace runsdk
