#pragma once

// Validates the application's options, and turns them into what an attempt needs. Nothing here has
// side effects, so it runs on the caller's thread and keeps the loop free.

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

// What makes a run quick. See ScriptOptions::quick.
struct QuickTerms {
  std::vector<std::string> patterns;
  // Runs with the same key may follow each other in one task.
  std::string task_key;
  // Is called when the run begins to wait for the store.
  std::function<void()> on_storing{};
};

// What the application supplies for one attempt. None of it is stored with the run.
struct AttemptOptions {
  std::shared_ptr<const FunctionSet> functions{};
  std::shared_ptr<const std::any> context{};
  std::function<void(const Event&)> on_event{};
  std::stop_token stop{};
  OnStop on_stop = OnStop::kCancel;
  std::optional<bool> require_functions{};
  std::optional<std::vector<std::string>> allow{};
  // If set, it is used instead of the runtime's importer.
  std::shared_ptr<const HostFunction> importer{};
  // If set, the run fails with this before its script starts.
  std::optional<Failure> start_failure{};
  // If set, the attempt has no lease yet, and may end with the status kRunning: see QuickRun.
  std::optional<QuickTerms> quick{};
  // See RunOptions::retry_of.
  std::string retry_of{};
};

// Returns `text`, or throws INVALID_OPTION for the option `name` unless it is one short line.
std::string OneLine(const char* name, std::string text);

// Calls `on_event`, and ignores any exception from it.
void Tell(const std::function<void(const Event&)>& on_event, const Event& event);

// Makes the setting for a resume. Its functions are the runtime's plus `options.functions`,
// filtered by `options.allow`.
AttemptOptions MakeSetting(std::shared_ptr<const FunctionSet> functions, ResumeOptions options);

// Makes the setting for a new run of `source`, moving fields out of `options`. Throws
// INVALID_POLICY if a rule guards nothing: see CheckForIdleRules.
AttemptOptions MakeSetting(std::shared_ptr<const FunctionSet> functions, const Policy& policy,
                           std::string_view source, RunOptions& options);

// Makes the header of a new run, without its source, input or globals.
Header NewHeader(const Services& services, const RunOptions& options, const FunctionSet& functions);

// Returns a failure if `input` or `globals` exceeds a limit. Throws INVALID_OPTION for a global
// that a script cannot have.
std::optional<Failure> CheckStart(const Value& input, const Value& globals,
                                  const ResolvedLimits& limits, const FunctionSet& functions);

// Puts the script and what it starts with into `header`. Sets `setting.start_failure` instead if
// the source or the input is not acceptable.
void SetScript(Header& header, std::string source, const Value& input, const Value& globals,
               AttemptOptions& setting);

// Calls SetScript, and starts a journal with the header.
Journal NewJournal(const Services& services, Header header, std::string source, const Value& input,
                   const Value& globals, AttemptOptions& setting);

// Throws WRONG_APPLICATION or FUNCTION_MISSING.
void CheckResumable(const Ledger& ledger, const std::string& application,
                    const FunctionSet& functions);

// Throws INVALID_OPTION unless exactly one of `run_id` and `continuation` is set.
void CheckNamesOneRun(const Checkpoint& checkpoint);

Held OpenInScope(const Services& services, const std::string& continuation,
                 const std::string& scope);

// Opens a continuation, validates `decisions`, and returns the run with them in its inbox.
Held OpenToResume(const Services& services, const std::string& continuation,
                  const std::string& scope, const std::vector<Decision>& decisions,
                  const FunctionSet& functions);

}  // namespace runsdk::internal
