#pragma once

// The results of operations, as messages.

#include <exception>
#include <string>
#include <vector>

#include "bridge/message.h"

namespace runsdk::bridge {

Message Shape(const Outcome& outcome);
Message Shape(const std::vector<Outcome>& outcomes);
Message Shape(const std::vector<Request>& requests);
Message Shape(const RunInfo& info);
Message Shape(const SandboxReport& report);

// The code and the message of any exception.
Value DescribeError(const std::exception_ptr& exception);

// As runsdk::ModelText, from the text of [outcome, options].
std::string ModelTextOf(std::string arguments);

}  // namespace runsdk::bridge
