#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/script.h"
#include "runtime/runner.h"

namespace runsdk::internal {

struct CompiledScript {
  std::string id{};
  std::string source{};
  ScriptOptions options{};
  // The scope for which its modules were loaded.
  std::string scope{};
  // As in Header.
  Value prepared{};
  Value module_sources{};
  // Gives those sources to its runs. Null if the runtime has nothing to import.
  std::shared_ptr<const HostFunction> importer{};
};

// The inputs of one call of a compiled script, on the way to their outcomes. It is made on the
// caller's thread, and then lives on the loop.
class Batch : public std::enable_shared_from_this<Batch> {
 public:
  using Done = Callback<std::vector<Outcome>>;

  // Throws INVALID_OPTION for what is wrong with all the inputs alike.
  Batch(Services& services, Runner& runner, std::shared_ptr<const CompiledScript> script,
        const std::vector<Value>& inputs, RunOptions options, Setting setting, Done done);

  // Gives the inputs that have no outcome yet. `ended` is called after the last has one.
  std::vector<size_t> Begin(std::function<void()> ended);

  // What a task that serves these inputs is set up with, and what names all such tasks.
  Header SharedHeader() const;
  std::string SharingKey() const;
  bool reuses() const { return script_->options.reuse; }

  Delivery StartOf(size_t input, Millis now) const;
  void Finish(size_t input, Outcome outcome);
  // Makes a run of the input, when its turn comes.
  void HandOver(size_t input);

  // The inputs that have not begun are to fail with this.
  void Halt(const Failure& failure) { halt_ = failure; }
  std::optional<Failure> halt() const;
  const Setting& setting() const { return setting_; }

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
  Setting setting_;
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
