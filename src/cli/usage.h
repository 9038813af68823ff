#pragma once

// Helps a person find the right command or flag.

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "cli/flags.h"

namespace runsdk::cli {

// Prints the help of the command that `words` name, such as {"audit", "verify"}.
ExitStatus PrintHelp(const CLI::App& app, const std::vector<std::string>& words);

// After a parse has failed, returns a message about the first command or flag that `app` does not
// know, with the name that was probably meant. Returns an empty string if there is no such word.
std::string DescribeUnknownWord(const CLI::App& app);

}  // namespace runsdk::cli
