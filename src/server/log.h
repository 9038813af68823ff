#pragma once

#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>

#include "runsdk/text.h"

namespace runsdk::server {

// Writes one line to standard error. The text is shortened and its control characters are escaped.
inline void Log(std::string_view text) {
  std::string line = VisibleText(text.substr(0, 2000));
  std::ranges::replace(line, '\n', ' ');
  std::fputs(("runsdk serve: " + line + "\n").c_str(), stderr);
}

}  // namespace runsdk::server
