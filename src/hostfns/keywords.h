#pragma once

// Arguments that a script gives by name, as in `f({ a: 1, b: 2 })` for Python's `def f(a, b)`.
//
// A function takes them if its `parameters_schema` has "x-runsdk-keywords", a list with one object
// for each parameter:
// - "kind" is "position", "either" or "keyword", and says how the parameter is meant to be given.
// - "required" says that it has no default.
// - "objects" is true if its value may be any object, false if it is never an object, and otherwise
//   the list of the keys that such an object may have.
//
// guest/check/keywords.ts applies the same rules to a script's source.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/model/secrets.h"
#include "runsdk/function.h"

namespace runsdk::internal {

enum class ArgumentSource : uint8_t {
  kScript,
  // The script's arguments, which an earlier check has accepted and a person may have approved.
  kCheckedBefore,
  // An approver's edit. It starts from the checked arguments, which are all given by position.
  kEdit,
};

// If the last argument is an object of named arguments, puts each of them at its position. An
// object that could be the value of the parameter at its own position is left as that value, unless
// the declaration has the keyword-only parameters there. Throws ValueMismatch if a name is unknown,
// repeated or missing.
Value ByPosition(const HostFunction& function, const Value& args, ArgumentSource source);

// The position of the first parameter that is declared as a member of a last object, if any is.
std::optional<size_t> FirstKeywordOnly(const HostFunction& function);
bool IsRequiredKeyword(const HostFunction& function, size_t position);

// Adds the places at which the secrets of `places` lie in a call that names its arguments.
void AddNamedPlaces(const HostFunction& function, Places& places);

}  // namespace runsdk::internal
