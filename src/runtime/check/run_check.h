#pragma once

// Between a run and the checker: what the checker must know of the run, and what its result means.

#include <optional>

#include "checkpoint/session_state.h"
#include "runtime/check/checker.h"

namespace runsdk::internal {

// `session` may be null.
CheckJob CheckJobOf(const Header& header, std::shared_ptr<const FunctionSet> functions,
                    const SessionState* session);

// Returns TYPE_ERROR if the script must not start. A syntax error is left for the run to report.
std::optional<Failure> FailureOfCheck(const CheckResult& result);

}  // namespace runsdk::internal
