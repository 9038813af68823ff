#pragma once

// The arguments of a call as people and policies know them: by name.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runsdk/function.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// Empty if it has none that people would know.
std::span<const std::string> ParameterNames(const HostFunction& function);

inline std::optional<std::string> VersionOf(const HostFunction& function) {
  const std::string& version = function.options.version;
  return version.empty() ? std::nullopt : std::optional(version);
}

// An object. Each argument is under the name of its parameter, or else under its position. Where
// there are no names and the only argument is an object, its members stand in its place.
Value NameArguments(std::span<const std::string> names, const Value& args);

// "order.items.0" has three steps.
std::vector<std::string> StepsOfPath(std::string_view path);
std::optional<size_t> PositionOf(std::string_view step);
// Goes down objects and arrays. Gives `undefined` if there is nothing at the end.
Value ValueAt(Value value, std::span<const std::string> steps);

// The same for values that differ only in spelling, or in the order of keys.
std::string DigestOf(const Value& value);
std::string CallDigest(std::string_view function, const Value& args);

// A call in one short line, as in `payments.refund(order: "A-17", amount: 250)`.
std::string DefaultSummary(const std::string& function, const Value& arguments);

}  // namespace runsdk::internal
