#pragma once

// Rules, as data, that allow, ask or deny. docs/policy.md has their language.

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

// All that a policy can know of a call.
struct RUNSDK_EXPORT PolicyCall {
  std::string function{};
  // An object of the arguments by their names, as in Request::arguments.
  Value arguments{};
  Effect effect = Effect::kWrite;
  std::string principal{};
  std::vector<std::string> roles{};
  std::string scope{};
  // Those of its run.
  std::vector<std::string> labels{};

  Value ToValue() const;
};

// Why a call gets its verdict from a policy's rules.
struct RUNSDK_EXPORT Explanation {
  // A rule or a budget that is about the call's function.
  struct Item {
    std::string name{};
    // In the policy's file; 0 if it has none.
    int line = 0;
    // For a budget, what becomes of a call that is over it.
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

// Immutable, cheap to copy and safe to share between threads.
class RUNSDK_EXPORT Policy {
 public:
  // Allows everything.
  Policy() = default;

  // A policy in code: whatever makes a Rule. It cannot be explained, tested or checked.
  template <std::convertible_to<Rule> Code>
  Policy(Code code) : code_(std::move(code)) {}

  // These throw INVALID_POLICY, with the line or the place of the first mistake.

  // Reads a TOML file.
  static Policy Load(const std::string& path);
  // `name` stands for the text in messages.
  static Policy Parse(std::string_view toml, const std::string& name = "policy");
  // The same tables and keys, as an object.
  static Policy FromData(const Value& data);

  // SHA-256 of its data, in hexadecimal, so comments and line ends do not count. It is "code" for a
  // policy in code, and "none" for one that allows everything.
  std::string hash() const;
  // What FromData takes. Undefined for a policy that is not a file or data.
  Value data() const;
  // Absolute. Empty unless it was loaded from a file.
  const std::string& path() const { return path_; }

  // The kind and the reason of what its rules say of a call.
  Verdict Judge(const PolicyCall& call) const;
  // The same at length, and with its budgets as if nothing of them were spent.
  Explanation Explain(const PolicyCall& call) const;

 private:
  friend struct PolicyAccess;

  std::shared_ptr<const internal::Rulebook> rules_;
  Rule code_;
  std::string path_;
};

// What Runtime::TestPolicy found.
struct RUNSDK_EXPORT PolicyTest {
  struct Change {
    // The number of the receipt of the call's first verdict.
    int64_t receipt = 0;
    std::string run_id{};
    PolicyCall call{};
    Verdict::Kind before = Verdict::Kind::kDeny;
    Verdict::Kind after = Verdict::Kind::kDeny;
    std::string reason{};
  };

  // How many recorded calls it judged again.
  int64_t calls = 0;
  std::vector<Change> changes{};

  Value ToValue() const;
};

struct SuggestOptions {
  // How often people must have approved calls of a function for it to get a rule.
  int64_t min_approvals = 3;
};

// What Runtime::CheckPolicy found.
struct RUNSDK_EXPORT PolicyCheck {
  // Proven: the policy is nowhere laxer than the boundary.
  bool within = false;
  // Otherwise how it is laxer, and unless that is for a budget, a call that shows it.
  std::string reason{};
  std::optional<PolicyCall> call{};

  Value ToValue() const;
};

}  // namespace runsdk
