#pragma once

#include <string>

#include "runsdk/value.h"

namespace runsdk::cli {

// The whole value, much as a script would write it. What does not fit a line is spread over
// several.
std::string Pretty(const Value& value, const std::string& indent = "");

// As in `files.write(path: "a.txt", data: "hello")`.
std::string PrettyCall(const std::string& function, const Value& arguments,
                       const std::string& indent);

}  // namespace runsdk::cli
