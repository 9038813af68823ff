#pragma once

// The options of the C++ API, from objects. A new option is one line in options.cc, and one in the
// types of each language. All throw INVALID_OPTION.

#include <utility>
#include <vector>

#include "bridge/fields.h"
#include "bridge/steps.h"
#include "runsdk/runsdk.h"

namespace runsdk::bridge {

RuntimeOptions ReadRuntimeOptions(const Value& object, Steps& steps);
RunOptions ReadRunOptions(const Value& object, Steps& steps);
ResumeOptions ReadResumeOptions(const Value& object, Steps& steps);
// The second part is for the module loader.
std::pair<ScriptOptions, ResumeOptions> ReadCompileOptions(const Value& object);
Selection ReadSelection(const Value& object, Steps& steps);
SearchOptions ReadSearchOptions(const Value& object, Steps& steps);
FunctionSet ReadFunctions(const Value& list, Steps& steps);
Checkpoint ReadCheckpoint(const Value& object);
std::vector<Decision> ReadDecisions(const Value& list);
// {file}, {data}, or what stands for a rule. Also throws INVALID_POLICY.
Policy ReadPolicy(const Value& given, Steps& steps);

}  // namespace runsdk::bridge
