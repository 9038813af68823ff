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
  // For each input. Those of a Run or a Map go before them.
  Limits limits{};
  // The members of each input are globals too, so that a formula can read `qty * price`.
  bool input_as_globals = false;
  // Keeps a task between calls of one scope. What the script then leaves on built-ins or in its
  // modules, a later input of that scope can see.
  bool reuse = false;
};

// Why a source cannot be compiled: its syntax, an import that is not there, or a limit.
class RUNSDK_EXPORT CompileError : public Error {
 public:
  explicit CompileError(Failure failure)
      : Error(failure.code, failure.message),
        failure_(std::make_shared<const Failure>(std::move(failure))) {}

  // With the line and the column.
  const Failure& failure() const noexcept { return *failure_; }

 private:
  std::shared_ptr<const Failure> failure_;
};

// A source that Runtime::Compile has read, to run on many inputs. Cheap to copy, and any thread may
// use it. Its operations have the two forms of a Runtime's, and end with that runtime.
class RUNSDK_EXPORT Script {
 public:
  // As Runtime::Run; `options.input` must be left out. With `reuse`, it is a Map of one input.
  std::future<Outcome> Run(Value input = {}, RunOptions options = {}) const;
  void Run(Value input, RunOptions options, Callback<Outcome> done) const;

  // An outcome for each input, in order, each under the whole limits. The inputs share a task. One
  // that only computes leaves no record, and its outcome has no run id. One that calls a function,
  // sets a timer or takes long becomes a run of its own, and several of those go at once.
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
