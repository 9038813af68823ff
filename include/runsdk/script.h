#pragma once

#include <cstddef>
#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runsdk/errors.h"
#include "runsdk/export.h"
#include "runsdk/options.h"
#include "runsdk/outcome.h"

namespace runsdk {

namespace internal {
class RuntimeCore;
struct CompiledScript;
}  // namespace internal

struct ScriptOptions {
  // The limits for each input. Limits passed to Script::Run or Script::Map override them.
  Limits limits{};
  // Also makes each member of the input a global, so that a formula can say `qty * price`.
  bool input_as_globals = false;
  // Reuses one task (process) across calls with the same scope. A later input of that scope can
  // then see whatever the script left on built-in objects or in its modules.
  bool reuse = false;
  // The names that a formula may use. Each input's members of these names are its variables, and
  // compiling refuses an unknown name and other likely mistakes. See docs/compiled.md.
  std::optional<std::vector<std::string>> fields{};
  // JavaScript or TypeScript whose top-level declarations the script can use in the sandbox.
  std::optional<std::string> helpers{};
  // The globals of each run whose own options set none. With `fields`, a formula may use only the
  // globals that are named here.
  Value globals{};
  // Makes each input of Script::Run a quick run, which takes over the task of an earlier one and is
  // stored only once it must be. A run that completes and has only read, through the functions that
  // match these patterns, is never stored. It needs a store. See docs/compiled.md.
  std::optional<std::vector<std::string>> quick{};
};

// What Script::MapValues takes besides the options of a run.
struct MapOptions {
  // Once this many inputs have failed, no further input is started.
  std::optional<int64_t> max_failures{};
  // The most that the values and the errors may take together. The input that passes it fails with
  // SIZE_LIMIT, and no further input is started.
  int64_t max_bytes = int64_t{256} << 20;
  // The inputs that the caller could not convert to a Value, by index. Each fails with the given
  // failure when its turn comes, and whatever stands in its place is ignored.
  std::map<size_t, Failure> unconverted{};
  // For a long list that is evaluated part by part: a name that its parts share, and whether a
  // further part follows. The next part then finds the task warm, and is not isolated from this
  // one.
  std::string series{};
  bool has_more = false;
};

// An input of Script::MapValues that failed.
struct InputError {
  size_t index = 0;
  Failure error{};
  // Set if the input became a run. It shows which calls took effect, and can be resumed if the
  // error is resumable.
  std::optional<Outcome> outcome{};
};

// An input of Script::MapValues that became a run and paused. Resuming the run gives its value.
struct PausedInput {
  size_t index = 0;
  Outcome outcome{};
};

// The result of Script::MapValues. An input either has a value or is in one of the three lists,
// which are sorted by index.
struct RUNSDK_EXPORT MappedValues {
  // One for each input, in order. It is undefined for an input that is in one of the lists.
  std::vector<Value> values{};
  std::vector<InputError> errors{};
  std::vector<PausedInput> paused{};
  // The inputs that were not evaluated, because of a bound in MapOptions. They had no effect.
  std::vector<size_t> skipped{};
  // Whether any input was skipped.
  bool stopped = false;
  // What is left of MapOptions::max_bytes, for the next part of a series. Negative once it is
  // passed.
  int64_t bytes_left = 0;

  // Returns the JSON form that all languages share. See Outcome::ToValue.
  Value ToValue() const;
};

// Reports why a script cannot be compiled: a syntax error, a missing import, or a limit.
class RUNSDK_EXPORT CompileError : public Error {
 public:
  explicit CompileError(Failure failure)
      : Error(failure.code, failure.message),
        failure_(std::make_shared<const Failure>(std::move(failure))) {}

  // The full failure, including its line and column.
  const Failure& failure() const noexcept { return *failure_; }

 private:
  std::shared_ptr<const Failure> failure_;
};

// A script that Runtime::Compile has parsed, ready to run on many inputs. Cheap to copy, and safe
// to use from any thread. Like Runtime's, each operation has a future form and a callback form.
// They fail with RUNTIME_CLOSED once the runtime is closed.
class RUNSDK_EXPORT Script {
 public:
  // Runs the script on one input, like Runtime::Run. Leave `options.input` unset. With
  // ScriptOptions::reuse, it behaves like a Map of one input.
  std::future<Outcome> Run(Value input = {}, RunOptions options = {}) const;
  void Run(Value input, RunOptions options, Callback<Outcome> done) const;

  // Runs the script on each input, and returns the outcomes in the same order. The inputs share one
  // task, but each gets the full limits. An input that only computes leaves no record, and its
  // outcome has no run id. An input that calls a function, sets a timer or takes long becomes an
  // ordinary run, and several such runs proceed at once.
  std::future<std::vector<Outcome>> Map(const std::vector<Value>& inputs,
                                        RunOptions options = {}) const;
  void Map(const std::vector<Value>& inputs, RunOptions options,
           Callback<std::vector<Outcome>> done) const;

  // Like Map, but returns plain values and errors instead of an outcome for each input, which is
  // much faster. Logs are only sent to `options.on_event`.
  std::future<MappedValues> MapValues(std::vector<Value> inputs, RunOptions options = {},
                                      MapOptions mapping = {}) const;
  void MapValues(std::vector<Value> inputs, RunOptions options, MapOptions mapping,
                 Callback<MappedValues> done) const;

  // Those of ScriptOptions::fields that the formula uses, in the same order. It has all of them if
  // the formula uses `input` as a whole, and nothing if the script was compiled without `fields`.
  const std::optional<std::vector<std::string>>& fields() const;

 private:
  friend class Runtime;

  Script(std::shared_ptr<internal::RuntimeCore> core,
         std::shared_ptr<const internal::CompiledScript> compiled)
      : core_(std::move(core)), compiled_(std::move(compiled)) {}

  std::shared_ptr<internal::RuntimeCore> core_;
  std::shared_ptr<const internal::CompiledScript> compiled_;
};

}  // namespace runsdk
