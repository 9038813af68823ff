#pragma once

#include <v8-isolate.h>

#include <optional>
#include <string>

namespace runsdk::internal {

// Keeps ICU to its built-in data, and sets UTC and en-US. Gives ICU's version.
std::string StartIcu();

// Sets the time zone and the locale that a script sees. Gives the problem if ICU knows neither.
std::optional<std::string> SetZoneAndLocale(v8::Isolate* isolate, const std::string& zone,
                                            const std::string& locale);

}  // namespace runsdk::internal
