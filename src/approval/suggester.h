#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "runsdk/policy.h"

namespace runsdk::internal {

// Drafts rules that allow what people have approved, and little more.
class Suggester {
 public:
  // Throws INVALID_OPTION.
  explicit Suggester(const SuggestOptions& options);

  // Call it with each receipt of a store.
  void Add(const Value& receipt);
  // Returns the rules as TOML.
  std::string Draft() const;

 private:
  struct Group {
    std::vector<PolicyCall> approved;
    // The rules that required approval.
    std::set<std::string> rules;
  };

  std::string DraftOf(const Group& group, const std::string& name) const;

  SuggestOptions options_;
  // By function, and by whether the call had a principal and a scope.
  std::map<std::tuple<std::string, bool, bool>, Group> groups_;
  std::map<std::string, std::vector<PolicyCall>> denied_;
};

}  // namespace runsdk::internal
