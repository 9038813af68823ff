#pragma once

// Host functions: the application's own code, which scripts can call. Start with FunctionSet::Add.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "runsdk/call.h"
#include "runsdk/convert.h"
#include "runsdk/errors.h"
#include "runsdk/export.h"
#include "runsdk/iterator.h"
#include "runsdk/rule.h"
#include "runsdk/signature.h"
#include "runsdk/value.h"

namespace runsdk {

// Where a host function runs.
enum class Execution : uint8_t {
  // On a thread of a pool, so the function may block. Calls run concurrently, on different threads.
  kThread,
  // On the runtime's loop, with a stack of its own (1 MiB). The function must not block. It waits
  // through its Call instead, for example with Call::Sleep. Thousands of calls can wait at once.
  kFiber,
  // On the runtime's loop. The function must neither block nor wait. If it is written as a
  // HostFunction, it may call its callback later.
  kCallback,
};

// What happens when an object in the arguments has a key that the function's schema does not list.
enum class UnknownKeys : uint8_t {
  // The call fails with INVALID_ARGUMENTS, so that a misspelt key is never ignored.
  kRefuse,
  // The key is removed before the function's own check.
  kDrop,
};
RUNSDK_ENUM(UnknownKeys, "refuse", "drop")

// Replaces a host function during a preview (see docs/approvals.md). A simulator returns what the
// function would return, and must have no effect. Like a Rule, it must be thread-safe and must not
// block.
class Simulator {
 public:
  // A simulator in callback form. `args` is the array of arguments. The callback may be called
  // later, from any thread.
  using Step = std::function<void(const CallInfo&, const Value& args, Callback<Value>)>;

  // The simulated call returns `undefined`.
  Simulator() = default;

  // The callable takes all the parameters of the host function, or else one `Arguments`. It may
  // take a `const CallInfo&` before them. FunctionSet::Add checks that its parameters fit the
  // function's.
  template <detail::HasSignature Callable>
  Simulator(Callable callable) {
    using Signature = detail::Signature<Callable>;
    using Converters = detail::ConvertersFor<Callable, typename Signature::Returned>;
    if constexpr (!Converters::kAllExist) {
      Converters::ReportMissing();
    } else {
      parameters_schema_ = detail::ParametersSchemaIfKnown<Callable>();
      step_ = [callable = std::move(callable)](const CallInfo& call, const Value& args,
                                               const Callback<Value>& done) {
        done(Value(Signature::Invoke(callable, call, args)));
      };
    }
  }

  // Makes a simulator that can answer later.
  static Simulator Async(Step step) {
    Simulator simulator;
    simulator.step_ = std::move(step);
    return simulator;
  }

  // Empty for Simulator().
  const Step& step() const { return step_; }

 private:
  friend class FunctionSet;

  Step step_;
  // Undefined unless the simulator was made from a callable with typed parameters.
  Value parameters_schema_;
};

// What the runtime needs to know about a host function, apart from its code.
struct FunctionOptions {
  // Tells a model what the function does. It appears in the function's TypeScript declaration.
  std::string description{};
  // Declare kRead where you can, because a read is simply called again after a crash.
  Effect effect = Effect::kWrite;
  // Declares that a second call with the same Call::idempotency_key is harmless. If nobody knows
  // whether a call took effect, as after a crash, the runtime then tries it again before it asks.
  bool idempotent = false;
  // Declares that the function has no effect except through Call::Commit. The outcome of its calls
  // is then never unknown.
  bool transactional = false;
  // Declares that making the same call again is harmless even in another run, as when a key is set
  // to a value. A session then does not remember its calls. See OnRepeat.
  bool repeatable = false;
  // Labels for everything that the function returns or throws, such as "private". The run has these
  // labels from then on, and a policy can test for them. See docs/labels.md.
  std::vector<std::string> labels{};
  // Says which calls need a person's approval: kAlways, a Verdict or a predicate. See Rule.
  Rule approval{};
  // Makes every call ask for approval as long as the runtime has no policy.
  bool asks_without_policy = false;
  // Change the version when the function's behaviour changes. An approval, a plan or a grant holds
  // only for the version that it was given for.
  std::string version{};
  // The names of the parameters. Declarations, error messages, requests and policies use them.
  std::vector<std::string> parameters{};
  Execution execution = Execution::kThread;
  // Functions with the same group run one call at a time, across all the runs of this runtime. Use
  // a group for functions that share a connection.
  std::string group{};
  // Makes the group's calls take turns only within each run, so that runs do not wait for each
  // other.
  bool group_per_run = false;
  // The script gets the result instead of a promise, and does nothing else until the result
  // arrives.
  bool synchronous = false;
  // Paths of values to keep out of receipts and logs. "card.number" is a field of the parameter
  // named `card`, and "result.token" is a field of the result.
  std::vector<std::string> secret{};
  // Supplies the result of a call during a preview. See Simulator.
  Simulator simulate{};
  // How long one call may take from its start. After that time the call's stop token is signalled.
  // A read then fails with CALL_TIMEOUT, and a write has an unknown outcome.
  int64_t timeout_ms = 600'000;
  UnknownKeys unknown_keys = UnknownKeys::kRefuse;
  // For a read that returns an Iterator: the most items that are fetched ahead of the script.
  int64_t batch_size = 1000;
};

// A host function without C++ types. FunctionSet::Add makes a HostFunction from a callable. Fill
// one in yourself if the types are known only at run time, as in a binding, or to use a field
// below.
//
// In every step, `args` is the array of arguments. `check` and `run` may call their callback later,
// from any thread. If either throws, the exception is its result.
struct HostFunction {
  FunctionOptions options{};
  // The JSON Schemas of the array of arguments and of the result. An undefined schema allows
  // anything. In `parameters_schema`, four keywords have a special meaning:
  // - "x-runsdk-keys" on an object lists further keys that the object may have. If it is true, the
  //   runtime leaves the object's keys for `check` to judge.
  // - "format": "decimal" on a string makes policies, grants and budgets treat it as a number.
  // - "x-runsdk-takes" tells the check of a script (docs/check.md) that `check` accepts more than
  //   the schema says. On a part it is "anything", or "undefined" for a parameter that may be left
  //   out. On the whole array, "lax" stands for the conversions of pydantic's lax mode.
  // - "x-runsdk-keywords" on the whole array lets a script give arguments by name, as Python's
  //   functions expect (docs/python.md). Every step still gets them by position.
  Value parameters_schema{};
  Value result_schema{};
  // Declares that the parameters' names are made up, so requests and policies do not use them.
  bool anonymous_parameters = false;
  // Optional. Validates the arguments, and returns the arguments that the policy, the approver and
  // the function will all see. It may start on any thread, and must not block. A ValueMismatch
  // reaches the script as INVALID_ARGUMENTS.
  std::function<void(const CallInfo&, const Value& args, Callback<Value>)> check{};
  // Required. Carries out a call that has been checked and allowed.
  std::function<void(Call&, const Value& args, Callback<Value>)> run{};
  // Optional. Returns the effect of one call, from its checked arguments. Like a Rule, it must be
  // thread-safe and must not block.
  std::function<Effect(const Value& args)> effect_of{};
  // Scripts call the function as they would call the standard `fetch`. docs/http.md describes the
  // arguments that the function then gets, and the result that it must return.
  bool standard_fetch = false;
  // If this is set, no script can call the function, and it is a step at the end of a run instead.
  // When a script has succeeded and the run has notes (see Call::Note) whose keys start with this
  // prefix, the runtime calls the function with an object of those notes. The call is judged like
  // any other. If the call fails, the run fails.
  std::string concludes{};
  // The names that the function may have had in journals of format 1, the likeliest first. Runs of
  // that format still reach the function, and a revocation of a former name applies to it. A
  // policy's rule that uses a former name is refused.
  std::vector<std::string> former_names{};
  // The labels that the function can add with Call::AddLabel. Listing them lets the runtime notice
  // a misspelt label in a policy.
  std::vector<std::string> possible_labels{};
  // Declares that the values which `check` adds to the arguments describe current state, and are
  // not defaults. If that state has changed since an approval, the call asks again.
  bool check_reads_state = false;
  // Scripts must write the last part of the function's name with its hyphens, where they would
  // usually write underscores. Another function may then have the name with underscores.
  bool keeps_hyphens = false;
};

// A set of host functions, each under a dotted name such as "payments.refund". Copies of a set
// share the functions.
class RUNSDK_EXPORT FunctionSet {
 public:
  using Map = std::map<std::string, std::shared_ptr<const HostFunction>, std::less<>>;

  // Every form of Add throws INVALID_OPTION if a name is malformed, is taken, or hides a built-in.

  // Adds a lambda or another callable as a host function. The callable's signature gives the check
  // of the arguments and the TypeScript declaration. The first parameter may be `Call&`. The other
  // parameters and the result need a Converter (see convert.h).
  //
  //   functions.Add("payments.refund",
  //                 {.approval = [](const std::string&, double amount) { return amount > 100; },
  //                  .parameters = {"orderId", "amount"}},
  //                 [](const std::string& id, double amount) { return Refund(id, amount); });
  //
  // Throws INVALID_OPTION, and names the parameter, if the function accepts arguments that its
  // `approval` or `simulate` cannot read. For example, an `approval` that takes an int does not fit
  // a function that takes a double, but an `approval` that takes a double fits an int.
  template <detail::HasSignature Callable>
  FunctionSet& Add(const std::string& name, FunctionOptions options, Callable callable);

  template <detail::HasSignature Callable>
  FunctionSet& Add(const std::string& name, Callable callable) {
    return Add(name, {}, std::move(callable));
  }

  FunctionSet& Add(const std::string& name, HostFunction function);
  // Adds all the functions of another set.
  FunctionSet& Add(const FunctionSet& more);

  // Declares that the functions in the namespace `space` come and go, as the tools of an MCP server
  // do. A policy's rule for a function that is missing there then does not stop the runs that do
  // without the namespace.
  FunctionSet& Reserve(const std::string& space);

  // Removes the functions with these names.
  FunctionSet& Remove(const std::vector<std::string>& names);
  // Removes the functions that match none of the patterns, such as "orders.list", "orders.*" or
  // "*". Functions that have `concludes` set are always kept.
  FunctionSet& KeepOnly(const std::vector<std::string>& patterns);

  const Map& all() const { return functions_; }
  // Each reserved namespace, with the names of the functions that were removed from it.
  const std::map<std::string, std::set<std::string>>& reserved() const { return reserved_; }
  // Whether a function or a namespace in this set gives scripts a global with this name.
  bool Occupies(std::string_view global) const;

 private:
  void Insert(const std::string& name, std::shared_ptr<const HostFunction> function);
  void CheckFree(const std::string& name, const HostFunction& function) const;

  Map functions_;
  // Maps the name that a script writes, followed by a dot, to the function's name. For example,
  // "get_user." maps to "get-user".
  std::map<std::string, std::string, std::less<>> spellings_;
  std::map<std::string, std::set<std::string>> reserved_;
};

namespace detail {

template <class Callable>
HostFunction MakeHostFunction(FunctionOptions options, Callable callable) {
  using Parameters = Signature<Callable>::Parameters;
  using Returned = Signature<Callable>::Returned;

  HostFunction function;
  function.parameters_schema = Parameters::Schema();
  if constexpr (std::is_void_v<Returned>) {
    function.result_schema = Value::Object({{"x-runsdk", "undefined"}});
  } else {
    function.result_schema = Converter<Returned>::Schema();
  }
  function.check = [names = options.parameters](const CallInfo&, const Value& args,
                                                const Callback<Value>& done) {
    done(Parameters::Check(args, names));
  };
  function.run = [callable = std::move(callable)](Call& call, const Value& args,
                                                  const Callback<Value>& done) mutable {
    if constexpr (std::is_void_v<Returned>) {
      Signature<Callable>::Invoke(callable, call, args);
      done(Value());
    } else if constexpr (kIsIterator<Returned>) {
      call.Iterate(Signature<Callable>::Invoke(callable, call, args).source());
      done(Value());
    } else {
      done(DeliverableValue(Signature<Callable>::Invoke(callable, call, args)));
    }
  };
  function.options = std::move(options);
  return function;
}

}  // namespace detail

template <detail::HasSignature Callable>
FunctionSet& FunctionSet::Add(const std::string& name, FunctionOptions options, Callable callable) {
  using Converters =
      detail::ConvertersFor<Callable, typename detail::Signature<Callable>::Returned>;
  if constexpr (!Converters::kAllExist) {
    Converters::ReportMissing();
  } else {
    HostFunction function = detail::MakeHostFunction(std::move(options), std::move(callable));
    const FunctionOptions& given = function.options;
    detail::CheckParametersFit(name, given.parameters, function.parameters_schema, "approval",
                               given.approval.parameters_schema_);
    detail::CheckParametersFit(name, given.parameters, function.parameters_schema, "simulate",
                               given.simulate.parameters_schema_);
    Add(name, std::move(function));
  }
  return *this;
}

}  // namespace runsdk
