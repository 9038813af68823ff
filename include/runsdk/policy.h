#pragma once

// A policy is a set of rules that decide whether a call is allowed, needs approval ("ask") or is
// denied. docs/policy.md describes the language.

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/rule.h"
#include "runsdk/value.h"

namespace runsdk {

namespace internal {
struct Rulebook;
}

// Everything that a policy's rules can see of a call.
struct RUNSDK_EXPORT PolicyCall {
  std::string function{};
  // An object that holds the arguments by name, as in Request::arguments.
  Value arguments{};
  Effect effect = Effect::kWrite;
  std::string principal{};
  std::vector<std::string> roles{};
  std::string scope{};
  // The labels of the call's run.
  std::vector<std::string> labels{};

  Value ToValue() const;
};

// Says why a policy gives a call its verdict.
struct RUNSDK_EXPORT Explanation {
  // A rule or a budget that matches the call's function.
  struct Item {
    std::string name{};
    // The line in the policy's file, or 0 if there is no file.
    int line = 0;
    // The rule's verdict. For a budget, the verdict for a call that exceeds it.
    Verdict::Kind verdict = Verdict::Kind::kDeny;
    bool applies = false;
    std::string why{};
  };

  Verdict::Kind verdict = Verdict::Kind::kDeny;
  std::string reason{};
  std::vector<Item> rules{};
  std::vector<Item> budgets{};

  Value ToValue() const;
};
RUNSDK_STRUCT(Explanation::Item, name, line, verdict, applies, why)

// A policy from TOML, data or code. Immutable, cheap to copy and safe to share between threads.
class RUNSDK_EXPORT Policy {
 public:
  // Allows everything.
  Policy() = default;

  // Makes a policy from code: anything that converts to a Rule. Such a policy cannot be explained,
  // tested or checked.
  template <std::convertible_to<Rule> Code>
  Policy(Code code) : code_(std::move(code)) {}

  // Load, Parse and FromData throw INVALID_POLICY, with the line or key path of the first mistake.

  // Reads a TOML file.
  static Policy Load(const std::string& path);
  // Parses TOML text. Error messages refer to the text as `name`.
  static Policy Parse(std::string_view toml, const std::string& name = "policy");
  // Takes an object with the same tables and keys as the TOML form.
  static Policy FromData(const Value& data);

  // The SHA-256 of the policy's data in hexadecimal, so comments and line endings do not affect it.
  // It is "code" for a policy in code, and "none" for the default policy, which allows everything.
  std::string hash() const;
  // The policy in the form that FromData takes. Undefined unless it was made from TOML or data.
  Value data() const;
  // The absolute path of the policy's file. Empty unless it was made by Load.
  const std::string& path() const { return path_; }

  // Returns the verdict of the policy's rules for `call`, with only its kind and reason set. Judge
  // and Explain throw INVALID_OPTION unless the policy was made from TOML or data.
  Verdict Judge(const PolicyCall& call) const;
  // Like Judge, but also lists the rules and budgets involved. Budgets are treated as unspent.
  Explanation Explain(const PolicyCall& call) const;

 private:
  friend struct PolicyAccess;

  std::shared_ptr<const internal::Rulebook> rules_;
  Rule code_;
  std::string path_;
};

// The result of Runtime::TestPolicy.
struct RUNSDK_EXPORT PolicyTest {
  // A recorded call to which the tested policy gives a different verdict.
  struct Change {
    // The number of the receipt that records the call's first verdict.
    int64_t receipt = 0;
    std::string run_id{};
    PolicyCall call{};
    Verdict::Kind before = Verdict::Kind::kDeny;
    Verdict::Kind after = Verdict::Kind::kDeny;
    std::string reason{};
  };

  // How many recorded calls were judged again.
  int64_t calls = 0;
  std::vector<Change> changes{};

  Value ToValue() const;
};

struct SuggestOptions {
  // How many calls of a function people must have approved before a rule is suggested for it.
  int64_t min_approvals = 3;
};

// The result of Runtime::CheckPolicy.
struct RUNSDK_EXPORT PolicyCheck {
  // True if it was proven that the policy is never more permissive than the boundary.
  bool within = false;
  // If not `within`: how the policy is more permissive, and an example call. There is no example if
  // the difference is in a budget.
  std::string reason{};
  std::optional<PolicyCall> call{};

  Value ToValue() const;
};

}  // namespace runsdk
