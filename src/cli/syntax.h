#pragma once

#include <CLI/CLI.hpp>

#include "cli/flags.h"

namespace runsdk::cli {

// Adds every command and flag to `app`, with its help text. Parsing then fills in `flags`, which
// must outlive `app`.
void DefineSyntax(CLI::App& app, Flags& flags);

}  // namespace runsdk::cli
