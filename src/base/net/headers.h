#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "base/text/identifier.h"

namespace runsdk::internal {

// HTTP headers. The names of headers that were received are in lower case.
using Headers = std::map<std::string, std::string>;

inline bool IsHeaderName(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return IsIdentifierPart(c) || std::string_view("!#%&'*+-.^`|~").find(c) != std::string::npos;
  });
}

inline bool IsHeaderValue(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return c == '\t' || (c >= ' ' && c <= '~'); });
}

}  // namespace runsdk::internal
