#pragma once

// The results of operations, as messages.

#include <exception>
#include <string>
#include <vector>

#include "bridge/held.h"
#include "bridge/message.h"

namespace runsdk::bridge {

// Both put a long or large list of calls into Message::calls.
Message Shape(Outcome outcome);
Message Shape(RunInfo run);

Message Shape(const std::vector<Outcome>& outcomes);
// The body is a list: the outcomes of the inputs that failed or paused as runs, and last the rest
// of the result. In that rest, `runs` has the index of each outcome's input, and a missing value is
// null.
Message Shape(MappedValues mapped);

template <class T>
Message Shape(const T& result) {
  if constexpr (requires { result.ToValue(); }) {
    return {.body = result.ToValue(), .has_records = true};
  } else {
    return {.body = result};
  }
}

template <class T>
Message Shape(const std::vector<T>& results) {
  ValueWriter out;
  out.BeginArray();
  for (const T& result : results) out.Append(Shape<T>(result).body);
  return {.body = out.EndArray().Finish(), .has_records = true};
}

// Returns a message whose body is the list that Message::calls stands for.
Message ShapeOfCalls(const std::vector<CallRecord>& calls, HeldText where);

// The code and the message of any exception.
Value DescribeError(const std::exception_ptr& exception);

// As runsdk::ModelText, from the text of [outcome, options].
std::string ModelTextOf(std::string arguments);
// As runsdk::ModelContent, from the same text. It gives the text of the list of blocks.
std::string ModelContentOf(std::string arguments);
Value ShapeOfBlocks(const std::vector<ContentBlock>& blocks);

}  // namespace runsdk::bridge
