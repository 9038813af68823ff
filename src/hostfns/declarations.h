#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runsdk/function.h"

namespace runsdk::internal {

using NamedFunction = FunctionSet::Map::value_type;

// TypeScript declarations of all that a script is given, as it sees it.
std::string Declarations(const FunctionSet& functions);

// Of these functions alone, in this order as far as their namespaces allow.
std::string Declarations(std::span<const NamedFunction* const> functions);

// The function's `namespace_notes` without hidden characters, in about `max_bytes`.
std::string NotesOf(const HostFunction& function, size_t max_bytes);

// As in "payments.refund(order: string, amount: number): Promise<string>", and then the named
// types that this uses.
std::string SignatureText(std::string_view name, const HostFunction& function,
                          bool with_notes = true);

}  // namespace runsdk::internal
