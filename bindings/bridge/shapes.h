#pragma once

// The results of operations, as messages.

#include <exception>
#include <string>
#include <vector>

#include "bridge/message.h"

namespace runsdk::bridge {

Message Shape(const Outcome& outcome);
Message Shape(const std::vector<Outcome>& outcomes);
Message Shape(const RunInfo& info);
Message Shape(const SandboxReport& report);
inline Message Shape(const Value& value) { return {.body = value}; }
inline Message Shape(const std::string& text) { return {.body = text}; }

template <class T>
  requires requires(const T& result) { result.ToValue(); }
Message Shape(const T& result) {
  return {.body = result.ToValue()};
}

template <class T>
Message Shape(const std::vector<T>& results) {
  ValueWriter out;
  out.BeginArray();
  for (const T& result : results) out.Append(Shape(result).body);
  return {.body = out.EndArray().Finish()};
}

// The code and the message of any exception.
Value DescribeError(const std::exception_ptr& exception);

// As runsdk::ModelText, from the text of [outcome, options].
std::string ModelTextOf(std::string arguments);

}  // namespace runsdk::bridge
