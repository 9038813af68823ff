#pragma once

// Writes values in the styles of OpenAPI. Each function throws ValueMismatch for a value that its
// style cannot express, or that a server would read as another value.

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "capabilities/openapi/operation.h"
#include "runsdk/value.h"

namespace runsdk::internal::openapi {

// Names and values of a query or a form.
using Pairs = std::vector<std::pair<std::string, std::string>>;
using Escape = std::string (*)(std::string_view);
// Whether a name belongs to something else, so that a key of an object may not become that name.
using IsTaken = std::function<bool(const std::string& lower_case_name)>;

std::string Unescaped(std::string_view text);

// A string as it is, and any other value as JSON.
std::string TextOfValue(const Value& value);

// For a path or a header.
std::string SimpleText(const std::string& name, const Value& value, const Style& style,
                       Escape escape);

// For a query, a cookie or a form.
Pairs FormPairs(const std::string& name, const Value& value, const Style& style, Escape escape,
                const IsTaken& is_taken);

std::string JoinPairs(const Pairs& pairs, std::string_view separator);

}  // namespace runsdk::internal::openapi
