#pragma once

// Maps the function names in a run's header to the runtime's current functions.

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/ledger.h"
#include "runsdk/function.h"

namespace runsdk::internal {

struct RunFunction {
  // Null if the runtime has no such function.
  std::shared_ptr<const HostFunction> function{};
  // The function's current name, if that differs from the name in the header.
  std::string new_name{};
};

// Looks up the functions of one run. A name in a journal of format 1 may be a former name, even of
// several functions. If a request recorded a version, that identifies the function. Otherwise a
// function is matched by its first former name, provided that the header shows that no function
// competing for its names has been added or removed.
class RunFunctions {
 public:
  RunFunctions(const Ledger& ledger, const FunctionSet& functions);

  RunFunction Find(const std::string& name) const;

 private:
  // The functions that have this name, or may once have had it.
  std::vector<RunFunction> ClaimantsOf(const std::string& name) const;
  // Whether the header has exactly the names that the claimants of `name` would have had.
  bool AreAsTheyWere(const std::vector<RunFunction>& claimants, const std::string& name) const;

  const Ledger& ledger_;
  const FunctionSet& functions_;
  std::multimap<std::string_view, RunFunction> by_former_name_;
};

// The resumable failure for a call of a function that this attempt lacks.
Failure MissingFunction(const std::string& name);

}  // namespace runsdk::internal
