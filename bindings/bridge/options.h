#pragma once

// Readers for the arguments that need more than ReadOptions does. They throw INVALID_OPTION, except
// that ReadDecisions throws INVALID_DECISION.

#include <optional>
#include <utility>
#include <vector>

#include "bridge/fields.h"
#include "bridge/steps.h"
#include "runsdk/runsdk.h"

namespace runsdk::bridge {

RuntimeOptions ReadRuntimeOptions(const Value& object, Steps& steps);
RunOptions ReadRunOptions(const Value& object, Steps& steps);
ResumeOptions ReadResumeOptions(const Value& object, Steps& steps);
// The ResumeOptions are those that the module loader runs with.
std::pair<ScriptOptions, ResumeOptions> ReadCompileOptions(const Value& object, Steps& steps);
Selection ReadSelection(const Value& object, Steps& steps);
CheckOptions ReadCheckOptions(const Value& object, Steps& steps);
SearchOptions ReadSearchOptions(const Value& object, Steps& steps);
FunctionSet ReadFunctions(const Value& list, Steps& steps);
// The names of the functions in the list that replace an earlier function of the language.
std::vector<std::string> ReadReplacedNames(const Value& list);
AuditOptions ReadAuditOptions(const Value& object);
// These three refuse a filter that is present without a value, so that an unset variable cannot
// widen what is removed.
Erasure ReadErasure(const Value& object);
PruneOptions ReadPruneOptions(const Value& object);
std::optional<Owner> ReadSecretOwner(const Value& object);
std::vector<Decision> ReadDecisions(const Value& list);
// Takes {file}, {data}, a boolean or "callback". Also throws INVALID_POLICY.
Policy ReadPolicy(const Value& given, Steps& steps);

}  // namespace runsdk::bridge
