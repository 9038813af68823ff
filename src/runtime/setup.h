#pragma once

// Makes what the application asked for into what an attempt needs, or refuses it. None of this
// changes anything, so it runs on the caller's thread and keeps the loop free.

#include <any>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runsdk/options.h"
#include "runtime/services.h"
#include "store/runs.h"

namespace runsdk::internal {

// What the application lends to one attempt.
struct Setting {
  std::shared_ptr<const FunctionSet> functions{};
  std::shared_ptr<const std::any> context{};
  std::function<void(const Event&)> on_event{};
  std::stop_token stop{};
  OnStop on_stop = OnStop::kCancel;
  std::optional<bool> require_functions{};
  std::optional<std::vector<std::string>> allow{};
  // In place of the runtime's own.
  std::shared_ptr<const HostFunction> importer{};
  // Set if the run is to fail before its script starts.
  std::optional<Failure> doom{};
};

// Whatever `on_event` throws.
void Tell(const std::function<void(const Event&)>& on_event, const Event& event);

// The runtime's functions and those of `options`, as far as it allows them.
Setting MakeSetting(std::shared_ptr<const FunctionSet> functions, ResumeOptions options);

// The same for a new run of `source`, whose parts it takes out of `options`. Throws INVALID_POLICY
// if a rule guards nothing.
Setting MakeSetting(std::shared_ptr<const FunctionSet> functions, const Policy& policy,
                    std::string_view source, RunOptions& options);

// That of a run with no source, input or globals yet.
Header NewHeader(const Services& services, const RunOptions& options, const FunctionSet& functions);

// Why a run cannot start with these, if they are past a limit. Throws INVALID_OPTION for a global
// that a script cannot have.
std::optional<Failure> CheckStart(const Value& input, const Value& globals,
                                  const ResolvedLimits& limits, const FunctionSet& functions);

// Completes `header`, or sets `setting.doom` if the source or the input is past a limit.
Journal NewJournal(const Services& services, Header header, std::string source, const Value& input,
                   const Value& globals, Setting& setting);

// Throws WRONG_APPLICATION or FUNCTION_MISSING.
void CheckResumable(const Ledger& ledger, const std::string& application,
                    const FunctionSet& functions);

// Throws INVALID_OPTION.
void CheckNamesOneRun(const Checkpoint& checkpoint);

Journal OpenInScope(const Services& services, const std::string& continuation,
                    const std::string& scope);

// The run in a continuation, with the decisions in its inbox.
Held OpenToResume(const Services& services, const std::string& continuation,
                  const std::string& scope, const std::vector<Decision>& decisions,
                  const FunctionSet& functions);

}  // namespace runsdk::internal
