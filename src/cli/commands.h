#pragma once

// Each command throws Error on misuse. docs/cli.md describes them.

#include "cli/flags.h"

namespace runsdk::cli {

ExitStatus Run(const Flags& flags);
ExitStatus Pending(const Flags& flags);
ExitStatus Show(const Flags& flags);
ExitStatus Approve(const Flags& flags);
ExitStatus Deny(const Flags& flags);
ExitStatus Resume(const Flags& flags);
ExitStatus Cancel(const Flags& flags);
ExitStatus Types(const Flags& flags);
ExitStatus Doctor(const Flags& flags);

}  // namespace runsdk::cli
