#pragma once

#include <string>
#include <string_view>

#include "runsdk/function.h"

namespace runsdk::internal {

// TypeScript declarations of the functions, as a script sees them.
std::string Declarations(const FunctionSet& functions);

// As in "payments.refund(order: string, amount: number): Promise<string>".
std::string SignatureText(std::string_view name, const HostFunction& function);

}  // namespace runsdk::internal
