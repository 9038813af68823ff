#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "runsdk/script.h"
#include "runtime/compiled/results.h"
#include "runtime/runner.h"

namespace runsdk::internal {

// The result of Runtime::Compile, which all copies of a Script share.
struct CompiledScript {
  std::string id{};
  std::string source{};
  ScriptOptions options{};
  // The scope for which the script's modules were loaded.
  std::string scope{};
  // See the fields of the same names in Header.
  std::optional<FormulaTerms> formula{};
  Value prepared{};
  Value module_sources{};
  // Serves `module_sources` to the script's runs. Null if the runtime has nothing to import.
  std::shared_ptr<const HostFunction> importer{};
  // See Script::fields.
  std::optional<std::vector<std::string>> used_fields{};
};

struct Inputs {
  std::vector<Value> values{};
  // The inputs that fail without running, by index.
  std::map<size_t, Failure> refused{};
  // See MapOptions.
  std::string series{};
  bool has_more = false;
};

// The inputs of one Script::Run, Script::Map or Script::MapValues. It is constructed on the
// caller's thread, and then used only on the loop.
class Batch : public std::enable_shared_from_this<Batch> {
 public:
  using Done = Callback<std::monostate>;

  // Throws INVALID_OPTION for a problem that affects every input.
  Batch(Services& services, Runner& runner, std::shared_ptr<const CompiledScript> script,
        Inputs inputs, RunOptions options, AttemptOptions setting, std::shared_ptr<Results> results,
        Done done);

  // Returns the indexes of the inputs that need an outcome. `ended` is called once all have one.
  std::vector<size_t> Begin(std::function<void()> ended);

  // The header for a task that serves these inputs, and a key that is equal for batches that may
  // share a task.
  Header SharedHeader() const;
  std::string SharingKey() const;
  // Whether the task may be one that was parked under that key, and whether to park it afterwards.
  bool reuses() const { return script_->options.reuse || !inputs_.series.empty(); }
  bool keeps_task() const {
    return script_->options.reuse || (reuses() && inputs_.has_more && !halt());
  }

  size_t SizeOf(size_t input) const { return inputs_.values[input].text().size(); }
  // Makes the delivery that gives a shared task these inputs for one turn.
  Delivery StartOf(std::span<const size_t> inputs, Millis now) const;
  void Finish(size_t input, Outcome outcome);
  // Queues the input to become an ordinary run.
  void HandOver(size_t input);

  // Makes the inputs that have not started fail with `failure`.
  void Halt(const Failure& failure) { halt_ = failure; }
  std::optional<Failure> halt() const;
  const AttemptOptions& setting() const { return setting_; }

 private:
  // Whether the options name one run, which the store must know from its start.
  bool has_identity() const {
    return !options_.idempotency_key.empty() || !options_.retry_of.empty();
  }
  std::string TaskKey(const std::string& owner) const;
  std::optional<Failure> CheckInput(const Value& input) const;
  void ReportRefusedBefore(size_t input);
  void StartRuns();
  void Refuse(size_t input, const std::exception_ptr& error);
  void EndIfDone();

  Services& services_;
  Runner& runner_;
  std::shared_ptr<const CompiledScript> script_;
  RunOptions options_;
  AttemptOptions setting_;
  Header header_;
  Done done_;
  std::function<void()> ended_;
  Inputs inputs_;
  std::shared_ptr<Results> results_;
  size_t unfinished_ = 0;
  std::deque<size_t> handed_over_;
  int running_ = 0;
  bool starting_ = false;
  std::optional<Failure> halt_;
};

}  // namespace runsdk::internal
