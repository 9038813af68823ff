#pragma once

#include <v8-isolate.h>

#include <optional>
#include <string>

namespace runsdk::internal {

// Keeps ICU to its built-in data, and sets UTC and en-US. Gives ICU's version.
std::string StartIcu();

// The time zone and the locale that a script sees.
class ZoneAndLocale {
 public:
  ZoneAndLocale();

  // Gives the problem if ICU does not know one of them.
  std::optional<std::string> Set(v8::Isolate* isolate, const std::string& zone,
                                 const std::string& locale);

 private:
  std::string zone_;
  std::string locale_;
};

}  // namespace runsdk::internal
