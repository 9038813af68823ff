#include "runtime/run_functions.h"

#include <algorithm>
#include <vector>

#include "base/model/arguments.h"

namespace runsdk::internal {
namespace {

// The name that `claimant` had, assuming that no function competing for it was added or removed.
std::string LikeliestName(const RunFunction& claimant, const std::string& name) {
  const std::vector<std::string>& former = claimant.function->former_names;
  return former.empty() ? name : former.front();
}

}  // namespace

RunFunctions::RunFunctions(const Ledger& ledger, const FunctionSet& functions)
    : ledger_(ledger), functions_(functions) {
  if (ledger.header().format != 1) return;
  for (const auto& [name, function] : functions.all()) {
    for (const std::string& former : function->former_names) {
      if (former != name) by_former_name_.emplace(former, RunFunction{function, name});
    }
  }
}

std::vector<RunFunction> RunFunctions::ClaimantsOf(const std::string& name) const {
  std::vector<RunFunction> found;
  if (const auto named = functions_.all().find(name); named != functions_.all().end())
    found.push_back({.function = named->second});
  for (auto [next, end] = by_former_name_.equal_range(name); next != end; ++next)
    found.push_back(next->second);
  return found;
}

bool RunFunctions::AreAsTheyWere(const std::vector<RunFunction>& claimants,
                                 const std::string& name) const {
  const auto is_in_header = [&](const std::string& one) {
    return std::ranges::count(ledger_.header().functions, one) > 0;
  };
  const auto is_accounted_for = [&](const std::string& one) {
    return !is_in_header(one) ||
           std::ranges::any_of(ClaimantsOf(one), [&](const RunFunction& rival) {
             return LikeliestName(rival, one) == one;
           });
  };
  return std::ranges::all_of(claimants, [&](const RunFunction& claimant) {
    return is_in_header(LikeliestName(claimant, name)) &&
           std::ranges::all_of(claimant.function->former_names, is_accounted_for);
  });
}

RunFunction RunFunctions::Find(const std::string& name) const {
  if (!by_former_name_.contains(name)) {
    const auto named = functions_.all().find(name);
    return {.function = named == functions_.all().end() ? nullptr : named->second};
  }
  const std::vector<RunFunction> claimants = ClaimantsOf(name);
  auto found = std::ranges::find_if(claimants, [&](const RunFunction& claimant) {
    return std::ranges::any_of(ledger_.requests(), [&](const auto& known) {
      const Request& request = known.second.request;
      return request.function == name && request.version == VersionOf(*claimant.function);
    });
  });
  if (found == claimants.end() && AreAsTheyWere(claimants, name)) {
    found = std::ranges::find_if(claimants, [&](const RunFunction& claimant) {
      return LikeliestName(claimant, name) == name;
    });
  }
  return found == claimants.end() ? RunFunction() : *found;
}

Failure MissingFunction(const std::string& name) {
  return {.code = code::kFunctionMissing,
          .message = "the script calls " + name + "; add that function to resume it",
          .resumable = true};
}

}  // namespace runsdk::internal
