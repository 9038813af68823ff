#pragma once

// Reads what a checker's task says. The script may have taken the task over.

#include <string>
#include <string_view>

#include "base/model/records.h"
#include "runtime/check/checker.h"

namespace runsdk::internal {

CheckResult UncheckedBecause(std::string reason);

// Keeps only a bounded number of problems, each of a bounded length. An answer that is malformed,
// or that names a line which `source` lacks, makes the script unchecked.
CheckResult ReadCheckAnswer(const TurnReport& report, std::string_view source);

}  // namespace runsdk::internal
