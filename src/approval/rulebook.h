#pragma once

// A policy that has been read, and how it judges a call.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "approval/conditions.h"
#include "base/model/judgment.h"
#include "runsdk/policy.h"

namespace runsdk::internal {

// Which calls a rule or a budget is about. Each list is met by any element, or if it is empty.
struct Selector {
  std::vector<std::string> functions{};
  std::vector<Effect> effects{};
  std::vector<std::string> principals{};
  std::vector<std::string> roles{};
  std::vector<std::string> scopes{};
  std::vector<std::string> labels{};
  // But of these, the run must have every one.
  std::vector<std::string> all_labels{};
  std::vector<Condition> conditions{};
};

struct PolicyRule {
  Selector selector{};
  std::string name{};
  int line = 0;
  // Its summary may have {paths} in it.
  Judgment judgment{};
  // It may name what a run does not have.
  bool optional = false;
  // Its functions as the policy has them. If it restricts, the selector also has "NAME.*" for each.
  std::vector<std::string> written_functions{};
};

struct Budget {
  enum class Per : uint8_t { kRun, kPrincipal, kScope };

  // Its judgment is that of a call that is over it.
  PolicyRule rule{};
  // The path that it adds up. Without one it counts calls.
  std::optional<size_t> sum{};
  int64_t limit = 0;
  Per per = Per::kRun;
  std::optional<int64_t> window_ms{};
};
RUNSDK_ENUM(Budget::Per, "run", "principal", "scope")

struct Weighed {
  Judgment judgment{};
  std::vector<Expense> expenses{};
  // It had to go by an argument that is redacted.
  bool met_secret = false;
  // Those that the rules of its judgment went by.
  std::vector<std::string> labels{};
};

struct Rulebook {
  // That of its file, for messages.
  std::string name{};
  Value data{};
  std::string hash{};
  // For a call that no rule is about.
  Verdict::Kind fallback = Verdict::Kind::kDeny;
  // The patterns of the principals that have each role.
  std::map<std::string, std::vector<std::string>> roles{};
  std::vector<PolicyRule> rules{};
  // One for each rule.
  std::vector<Sieve> sieves{};
  std::vector<Budget> budgets{};
  Paths paths{};
  // Places in `rules`: those that have no pattern, under each name that they have, and the others.
  std::unordered_map<std::string, std::vector<uint32_t>> named{};
  std::vector<uint32_t> patterned{};

  void Add(PolicyRule rule);

  // `given`, and those that this policy adds, sorted.
  std::vector<std::string> RolesOf(const std::string& principal,
                                   std::vector<std::string> given) const;
  // `redacted` is as in Lookup. Where `exact` has a decimal string in the place of a number among
  // the call's arguments, budgets add that.
  Weighed Weigh(const PolicyCall& call, bool redacted = false, const Value& exact = {}) const;
  Explanation Explain(const PolicyCall& call) const;
};

// It has words for one that allows, too.
std::string ReasonOf(const Judgment& judgment);

// In millionths, and rounded up if it has more digits. `number` is not negative.
int64_t ToAmount(double number);
std::string AmountText(int64_t amount);

// Puts the arguments in the place of each {path}.
std::string FillSummary(std::string_view summary, const Value& arguments);

}  // namespace runsdk::internal

namespace runsdk {

struct PolicyAccess {
  // Null unless it is data.
  static const internal::Rulebook* Rules(const Policy& policy) { return policy.rules_.get(); }
  // Throws INVALID_OPTION unless it is data.
  static const internal::Rulebook& RequireRules(const Policy& policy);
  static const Rule& Code(const Policy& policy) { return policy.code_; }
};

}  // namespace runsdk
