#pragma once

// A call's arguments by name, which is how people and policies see them.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runsdk/function.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// Empty if the function's parameters have no meaningful names.
std::span<const std::string> ParameterNames(const HostFunction& function);

inline std::optional<std::string> VersionOf(const HostFunction& function) {
  const std::string& version = function.options.version;
  return version.empty() ? std::nullopt : std::optional(version);
}

// Turns a list of arguments into an object, keyed by parameter name, or else by position. If there
// are no names and the only argument is an object, that object is the result.
Value NameArguments(std::span<const std::string> names, const Value& args);

// Splits a path at its dots: "order.items.0" has three steps.
std::vector<std::string> StepsOfPath(std::string_view path);
std::optional<size_t> PositionOf(std::string_view step);
// Follows `steps` through objects and arrays. Returns `undefined` if they lead nowhere.
Value ValueAt(Value value, std::span<const std::string> steps);

// A hash that is equal for values that differ only in JSON spelling or in the order of keys.
std::string DigestOf(const Value& value);
std::string CallDigest(std::string_view function, const Value& args);

// A call in one short line, as in `payments.refund(order: "A-17", amount: 250)`.
std::string DefaultSummary(const std::string& function, const Value& arguments);

}  // namespace runsdk::internal
