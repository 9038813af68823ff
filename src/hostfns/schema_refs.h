#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runsdk/value.h"

namespace runsdk::internal {

// The part of `root` that a `$ref` names: by a JSON Pointer, an `$anchor` or an `$id`.
std::optional<Value> ResolveReference(const Value& root, std::string_view reference);

// All of `root` that its references can lead to, as a digest.
std::string DigestOfDefinitions(const Value& root);

}  // namespace runsdk::internal
