#pragma once

// A parsed policy, and how it judges a call.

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

// Selects the calls that a rule or a budget applies to. A call must match some element of each
// list. An empty list always matches.
struct Selector {
  std::vector<std::string> functions{};
  std::vector<Effect> effects{};
  std::vector<std::string> principals{};
  std::vector<std::string> roles{};
  std::vector<std::string> scopes{};
  std::vector<std::string> labels{};
  // Unlike with the lists above, the run must have every one of these labels.
  std::vector<std::string> all_labels{};
  std::vector<Condition> conditions{};
};

struct PolicyRule {
  Selector selector{};
  std::string name{};
  int line = 0;
  // The summary may contain {path} placeholders: see FillSummary.
  Judgment judgment{};
  // The rule may name things that a run does not have: see CheckForIdleRules.
  bool optional = false;
  // The functions as written in the policy. If the rule asks or denies, `selector.functions` also
  // has "NAME.*" for each.
  std::vector<std::string> written_functions{};
};

struct Budget {
  enum class Per : uint8_t { kRun, kPrincipal, kScope };

  // `rule.judgment` is the judgment for a call that exceeds the budget.
  PolicyRule rule{};
  // The index of the argument path that the budget sums. Without one, it counts calls.
  std::optional<size_t> sum{};
  int64_t limit = 0;
  Per per = Per::kRun;
  std::optional<int64_t> window_ms{};
};
RUNSDK_ENUM(Budget::Per, "run", "principal", "scope")

// The result of Rulebook::Weigh: the rules' judgment of a call, and the budgets that count it.
struct Weighed {
  Judgment judgment{};
  std::vector<Expense> expenses{};
  // A condition depended on a redacted argument.
  bool met_secret = false;
  // The labels that the deciding rules matched on.
  std::vector<std::string> labels{};
};

struct Rulebook {
  // The name of the policy's file, for messages.
  std::string name{};
  Value data{};
  std::string hash{};
  // The verdict for a call that no rule matches.
  Verdict::Kind fallback = Verdict::Kind::kDeny;
  // Maps each role to the patterns of the principals that have it.
  std::map<std::string, std::vector<std::string>> roles{};
  std::vector<PolicyRule> rules{};
  // One for each element of `rules`.
  std::vector<Prefilter> sieves{};
  std::vector<Budget> budgets{};
  Paths paths{};
  // Indexes into `rules`. `named` lists the rules without a pattern under each function that they
  // name. `patterned` lists the other rules.
  std::unordered_map<std::string, std::vector<uint32_t>> named{};
  std::vector<uint32_t> patterned{};

  void Add(PolicyRule rule);

  // Returns the roles `given` plus those that this policy gives `principal`, sorted.
  std::vector<std::string> RolesOf(const std::string& principal,
                                   std::vector<std::string> given) const;
  // Judges a call. `redacted` is as in Lookup. Where `exact` has a decimal string in place of a
  // number in the call's arguments, budgets sum the decimal, to avoid rounding errors.
  Weighed Weigh(const PolicyCall& call, bool redacted = false, const Value& exact = {}) const;
  Explanation Explain(const PolicyCall& call) const;
};

// Returns the judgment's reason for display, even if the judgment allows the call.
std::string ReasonOf(const Judgment& judgment);

// Converts a non-negative number to millionths, rounding up.
int64_t ToAmount(double number);
std::string AmountText(int64_t amount);

// Replaces each {path} in `summary` with the argument at that path.
std::string FillSummary(std::string_view summary, const Value& arguments);

}  // namespace runsdk::internal

namespace runsdk {

struct PolicyAccess {
  // Null unless the policy was made from TOML or data.
  static const internal::Rulebook* Rules(const Policy& policy) { return policy.rules_.get(); }
  // Throws INVALID_OPTION unless the policy was made from TOML or data.
  static const internal::Rulebook& RequireRules(const Policy& policy);
  static const Rule& Code(const Policy& policy) { return policy.code_; }
};

}  // namespace runsdk
