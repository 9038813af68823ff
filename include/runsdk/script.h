#pragma once

#include <future>
#include <memory>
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

 private:
  friend class Runtime;

  Script(std::shared_ptr<internal::RuntimeCore> core,
         std::shared_ptr<const internal::CompiledScript> compiled)
      : core_(std::move(core)), compiled_(std::move(compiled)) {}

  std::shared_ptr<internal::RuntimeCore> core_;
  std::shared_ptr<const internal::CompiledScript> compiled_;
};

}  // namespace runsdk
