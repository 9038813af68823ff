#pragma once

// Makes flags, files and the environment into what the runtime takes. Each throws Error.

#include <string>

#include "cli/flags.h"
#include "runsdk/runsdk.h"

namespace runsdk::cli {

// Absolute. The folder of the default one is made if it is missing.
std::string StorePath(const Flags& flags);

Limits ParseLimits(const Flags& flags);
Value ParseJson(const std::string& flag, const std::optional<std::string>& text);
// As UTF-8 if it is text at all. It reads only enough to tell that a script is too long.
std::string ReadScript(const std::string& file, const Limits& limits);

std::string UserName();

}  // namespace runsdk::cli
