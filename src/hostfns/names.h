#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runsdk/function.h"

namespace runsdk::internal {

// A function's name as a script can write it with dots: get-user is also get_user.
std::string ScriptName(std::string_view name);
// The same, but the last step stays as it is if the function keeps its hyphens.
std::string ScriptName(std::string_view name, const HostFunction& function);

bool CanNameVariable(std::string_view name);

// Throws INVALID_OPTION unless a script can have a global of this name besides its built-ins.
void CheckGlobalName(std::string_view name);

// Throws INVALID_OPTION unless this is a good dotted name for a function. Its letters may be of any
// script.
void CheckFunctionName(std::string_view name);

bool IsReservedWord(std::string_view word);

// Whether one of the patterns ("orders.list", "orders.*" or "*") covers the name.
bool Matches(const std::vector<std::string>& patterns, std::string_view name);

}  // namespace runsdk::internal
