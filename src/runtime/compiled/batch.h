#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/script.h"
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
  Value prepared{};
  Value module_sources{};
  // Serves `module_sources` to the script's runs. Null if the runtime has nothing to import.
  std::shared_ptr<const HostFunction> importer{};
};

// The inputs of one Script::Run or Script::Map, and their outcomes so far. It is constructed on the
// caller's thread, and then used only on the loop.
class Batch : public std::enable_shared_from_this<Batch> {
 public:
  using Done = Callback<std::vector<Outcome>>;

  // Throws INVALID_OPTION for a problem that affects every input.
  Batch(Services& services, Runner& runner, std::shared_ptr<const CompiledScript> script,
        const std::vector<Value>& inputs, RunOptions options, AttemptOptions setting, Done done);

  // Returns the indexes of the inputs that need an outcome. `ended` is called once all have one.
  std::vector<size_t> Begin(std::function<void()> ended);

  // The header for a task that serves these inputs, and a key that is equal for batches that may
  // share a task.
  Header SharedHeader() const;
  std::string SharingKey() const;
  bool reuses() const { return script_->options.reuse; }

  Delivery StartOf(size_t input, Millis now) const;
  void Finish(size_t input, Outcome outcome);
  // Queues the input to become an ordinary run.
  void HandOver(size_t input);

  // Makes the inputs that have not started fail with `failure`.
  void Halt(const Failure& failure) { halt_ = failure; }
  std::optional<Failure> halt() const;
  const AttemptOptions& setting() const { return setting_; }

 private:
  struct Start {
    Value input;
    Value globals;
  };

  void Admit(const Value& input);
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
  std::vector<Start> starts_;
  std::vector<Outcome> outcomes_;
  size_t unfinished_ = 0;
  std::deque<size_t> handed_over_;
  int running_ = 0;
  bool starting_ = false;
  std::optional<Failure> halt_;
};

}  // namespace runsdk::internal
