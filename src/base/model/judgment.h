#pragma once

// What is known of a call on its way through the gate. Those with RUNSDK_STRUCT are also stored.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/items.h"
#include "runsdk/outcome.h"
#include "runsdk/reflect.h"
#include "runsdk/request.h"
#include "runsdk/rule.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// That of a function, if it has one.
using Version = std::optional<std::string>;

// A person who approved.
struct Decider {
  std::string by{};
  std::vector<std::string> roles{};
};
RUNSDK_STRUCT(Decider, by, roles)

std::vector<Decider> DecidersOf(const std::vector<Decision>& decisions);
std::vector<std::string> NamesOf(const std::vector<Decider>& deciders);
// Whether they count towards `approvers`, in a run of `principal`.
bool IsAmong(const Decider& decider, const Approvers& approvers, const std::string& principal);
// Whether these people, who all differ, meet every demand.
bool Satisfy(const std::vector<Decider>& deciders, const std::vector<Approvers>& demands,
             const std::string& principal);

// What any number of rules say of a call together. The fields are those of Verdict and Request.
struct Judgment {
  Verdict::Kind kind = Verdict::Kind::kDeny;
  std::string reason{};
  std::string summary{};
  std::vector<std::string> rules{};
  std::vector<Approvers> approvers{};
  std::optional<int64_t> expires_in_ms{};
  bool human_only = false;
  bool over_budget = false;

  // Throws INVALID_OPTION for approvers that nobody could meet.
  static Judgment Of(const Verdict& verdict);

  bool allows() const { return kind == Verdict::Kind::kAllow; }
  bool asks() const { return kind == Verdict::Kind::kAsk; }
  bool denies() const { return !allows() && !asks(); }

  // The stricter one stands. Two of one kind both do.
  void Add(const Judgment& other);
};
RUNSDK_STRUCT(Judgment, kind, reason, summary, rules, approvers, expires_in_ms, human_only,
              over_budget)

// What a call takes of an allowance. Amounts are in millionths, so that sums are exact.
struct Charge {
  std::string account{};
  int64_t amount = 0;
};
RUNSDK_STRUCT(Charge, account, amount)

inline constexpr int64_t kUnit = 1'000'000;
// No limit is this high, and sums stop here.
inline constexpr int64_t kMaxAmount = 2'000'000'000'000 * kUnit;

inline int64_t AddAmounts(int64_t a, int64_t b) { return std::min(a + b, kMaxAmount); }

// A budget that counts a call.
struct Expense {
  Charge charge{};
  // The account in which format 1 kept this budget, if that is another. Its total counts too.
  std::string former_account{};
  // Why the call has no amount, if it has none.
  std::string problem{};
  int64_t limit = 0;
  // It is kept in the store, and not by the run.
  bool shared = false;
  std::optional<int64_t> window_ms{};
  // Of one that is shared, when the store was asked.
  int64_t spent = 0;
  // What it says of a call that is over it.
  Judgment over{};
};

struct GrantOffer {
  std::string id{};
  std::vector<Decider> deciders{};
};

// What checking and judging made of a call.
struct Assessment {
  // As checked.
  Value args{};
  // As in Request, and its CallDigest. Each is left out if nothing will look at it.
  Value arguments{};
  std::string digest{};
  // Where the named arguments have decimal strings.
  std::vector<std::vector<std::string>> decimals{};
  Version version{};
  // If it is not that of all the calls of its function.
  std::optional<Effect> effect{};
  // Those of the run, which it was judged by.
  std::vector<std::string> labels{};
  // Of the policy and the function's own rule together, and of the latter alone.
  Judgment judgment{};
  Verdict::Kind own = Verdict::Kind::kAllow;
  std::string policy{};
  std::vector<Expense> expenses{};
  bool revoked = false;
  // The people who have decided on this call or on the plan, and have since been revoked.
  std::vector<std::string> barred{};
  // One that covers it.
  std::optional<GrantOffer> grant{};
  // Set once the reviewer was consulted.
  std::optional<Verdict> review{};
  // In a preview, its result.
  Value simulated{};
  // The arguments did not fit, or a rule threw.
  std::optional<Failure> failure{};

  bool Bars(const std::vector<Decider>& deciders) const {
    return std::ranges::find_first_of(deciders, barred, {}, &Decider::by) != deciders.end();
  }
};

// Why a call may run.
struct Authority {
  enum class Basis : uint8_t { kPolicy, kApproval, kPlan, kGrant, kReviewer };

  Basis basis = Basis::kPolicy;
  std::vector<Decider> deciders{};
  std::string grant{};
  std::vector<std::string> rules{};
  // As in Assessment.
  std::string policy{};
  Value arguments{};
};
RUNSDK_ENUM(Authority::Basis, "policy", "approval", "plan", "grant", "reviewer")
// The rest is worked out again each time.
RUNSDK_STRUCT(Authority, basis, deciders, grant)

// A charge to an account of the store. With a limit, it is made only if it stays within that.
struct SharedCharge {
  Charge charge{};
  std::optional<int64_t> limit{};
  std::optional<int64_t> window_ms{};
  // As in Expense.
  std::string former_account{};
};

// What the store must agree to, in the transaction of its intent, for a call to run, or in that of
// its result, for a change to be made. Nor may the call have been revoked by then.
struct Clearance {
  uint32_t call = 0;
  std::string function{};
  std::vector<SharedCharge> charges{};
  // The people on whose word it runs. None of them may have been revoked.
  std::vector<std::string> deciders{};
  // The grant that it uses up a call of, if any.
  std::string grant{};
  std::optional<ItemChange> change{};
  // Those that the item gets.
  std::vector<std::string> labels{};
};

using Accounts = std::map<std::string, int64_t>;

struct Approval {
  // Undefined after an edit, which stands for whatever its check makes of it.
  Value args{};
  Version version{};
  Authority authority{};
  // The person was told that it is over a budget.
  bool over_budget = false;
};

// What a run has been through that bears on its next call.
struct RunHistory {
  bool previewing = false;
  // Of budgets, and under its CallDigest, of each step of the plan.
  Accounts spent{};
  Accounts planned{};
  // Of the functions in the plan.
  std::map<std::string, Version> planned_versions{};
  // What the steps of a preview would spend.
  Accounts pretended{};
  // Set once its plan is approved.
  std::optional<Approval> plan{};
  // The reason for each call that a person denied, by its CallDigest.
  std::map<std::string, std::string> denials{};
};

// The same, of one call.
struct CallHistory {
  std::optional<Approval> approval{};
  Accounts charged{};
};

}  // namespace runsdk::internal
