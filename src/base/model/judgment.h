#pragma once

// The records that describe a call on its way through the gate. The structs with RUNSDK_STRUCT are
// also stored.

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

// A function's version, if it has one.
using Version = std::optional<std::string>;

// A person who approved.
struct Decider {
  std::string by{};
  std::vector<std::string> roles{};
};
RUNSDK_STRUCT(Decider, by, roles)

std::vector<Decider> DecidersOf(const std::vector<Decision>& decisions);
std::vector<std::string> NamesOf(const std::vector<Decider>& deciders);
// Whether `decider` counts towards `approvers`, in a run of `principal`.
bool IsAmong(const Decider& decider, const Approvers& approvers, const std::string& principal);
// Whether `deciders`, who must be distinct people, meet every one of `demands`.
bool Satisfy(const std::vector<Decider>& deciders, const std::vector<Approvers>& demands,
             const std::string& principal);

// The combined verdict of any number of rules on a call. The fields are as in Verdict and Request.
struct Judgment {
  Verdict::Kind kind = Verdict::Kind::kDeny;
  std::string reason{};
  std::string summary{};
  std::vector<std::string> rules{};
  std::vector<Approvers> approvers{};
  std::optional<int64_t> expires_in_ms{};
  bool human_only = false;
  bool over_budget = false;

  // Throws INVALID_OPTION if the approvers have a count out of range, or a malformed role.
  static Judgment Of(const Verdict& verdict);

  bool allows() const { return kind == Verdict::Kind::kAllow; }
  bool asks() const { return kind == Verdict::Kind::kAsk; }
  bool denies() const { return !allows() && !asks(); }

  // Merges in `other`. The stricter kind wins. If the kinds are equal, both sets of terms apply.
  void Add(const Judgment& other);
};
RUNSDK_STRUCT(Judgment, kind, reason, summary, rules, approvers, expires_in_ms, human_only,
              over_budget)

// The amount that a call takes from a budget or a plan. Amounts are in millionths, so that sums are
// exact.
struct Charge {
  std::string account{};
  int64_t amount = 0;
};
RUNSDK_STRUCT(Charge, account, amount)

inline constexpr int64_t kUnit = 1'000'000;
// Sums saturate at this amount, which is above any limit.
inline constexpr int64_t kMaxAmount = 2'000'000'000'000 * kUnit;

inline int64_t AddAmounts(int64_t a, int64_t b) { return std::min(a + b, kMaxAmount); }

// One budget that counts a call, and what the call would cost it.
struct Expense {
  Charge charge{};
  // For a budget per principal, the account that format 1 used. Its total counts too.
  std::string former_account{};
  // Why the call's amount could not be determined, or empty.
  std::string problem{};
  int64_t limit = 0;
  // The account is kept in the store and shared between runs.
  bool shared = false;
  std::optional<int64_t> window_ms{};
  // For a shared budget, the amount spent when the store was consulted.
  int64_t spent = 0;
  // The judgment for a call that exceeds the budget.
  Judgment over{};
};

struct GrantOffer {
  std::string id{};
  std::vector<Decider> deciders{};
};

// Why a call may run.
struct Authority {
  enum class Basis : uint8_t { kPolicy, kApproval, kPlan, kGrant, kReviewer };

  Basis basis = Basis::kPolicy;
  std::vector<Decider> deciders{};
  std::string grant{};
  std::vector<std::string> rules{};
  // Copied from the Assessment.
  std::string policy{};
  Value arguments{};
};
RUNSDK_ENUM(Authority::Basis, "policy", "approval", "plan", "grant", "reviewer")
// The other fields are not stored, since the gate computes them each time.
RUNSDK_STRUCT(Authority, basis, deciders, grant)

// The result of checking and judging a call, and the gate's input.
struct Assessment {
  // The arguments that the check returned.
  Value args{};
  // The arguments as in Request::arguments, and the call's CallDigest. Each is computed only if
  // something will use it.
  Value arguments{};
  std::string digest{};
  // The paths in the named arguments that hold decimal strings.
  std::vector<std::vector<std::string>> decimals{};
  Version version{};
  // Set if the function's effect depends on the call's arguments.
  std::optional<Effect> effect{};
  // The run's labels when the call was judged.
  std::vector<std::string> labels{};
  // `judgment` combines the policy and the function's own rule. `own` is that rule's verdict alone.
  Judgment judgment{};
  Verdict::Kind own = Verdict::Kind::kAllow;
  std::string policy{};
  std::vector<Expense> expenses{};
  bool revoked = false;
  // The people who decided on this call or on the plan, and have since been revoked.
  std::vector<std::string> barred{};
  // A grant that covers the call.
  std::optional<GrantOffer> grant{};
  // The reviewer's verdict, once it has been asked.
  std::optional<Verdict> review{};
  // In a preview, the call's simulated result.
  Value simulated{};
  // Set if the arguments failed their check, or a rule threw.
  std::optional<Failure> failure{};
  // Set if the call continues an iterator: the authority by which the iterator was started.
  std::optional<Authority> continues{};

  bool Bars(const std::vector<Decider>& deciders) const {
    return std::ranges::find_first_of(deciders, barred, {}, &Decider::by) != deciders.end();
  }
};

// A charge to an account in the store. If `limit` is set, the store refuses to exceed it.
struct SharedCharge {
  Charge charge{};
  std::optional<int64_t> limit{};
  std::optional<int64_t> window_ms{};
  // See Expense::former_account.
  std::string former_account{};
  // The budget's name.
  std::string budget{};
};

// What the store must accept before a call proceeds. It is checked in the transaction that stores
// the call's intent, or for an item change, its result. The store also refuses if the call has been
// revoked by then.
struct Preconditions {
  uint32_t call = 0;
  std::string function{};
  std::vector<SharedCharge> charges{};
  // The people whose decisions authorize the call. None of them may have been revoked.
  std::vector<std::string> deciders{};
  // The id of the grant that the call uses, if any.
  std::string grant{};
  std::vector<ItemChange> changes{};
  // The labels to store with the changed items.
  std::vector<std::string> labels{};
  // See Caller::other_names. The attempt fills this in, since the machine does not know them.
  std::vector<std::string> other_names{};
};

using Accounts = std::map<std::string, int64_t>;

struct Approval {
  // Undefined after an edit, in which case the approval covers whatever the check returns for it.
  Value args{};
  Version version{};
  Authority authority{};
  // The approver was told that the call exceeds a budget.
  bool over_budget = false;
};

// The part of a run's history that affects the gate's decision on its next call.
struct RunHistory {
  bool previewing = false;
  // `spent` has the run's budget accounts, and how often each step of the plan was used. `planned`
  // has how often the plan allows each step. A step's account is its CallDigest.
  Accounts spent{};
  Accounts planned{};
  // The version of each function in the plan.
  std::map<std::string, Version> planned_versions{};
  // What the steps of a preview would spend.
  Accounts pretended{};
  // Set once the run's plan is approved.
  std::optional<Approval> plan{};
  // The reason for each call that a person denied, by its CallDigest.
  std::map<std::string, std::string> denials{};
};

// The part of one call's history that affects the gate's decision on it.
struct CallHistory {
  std::optional<Approval> approval{};
  Accounts charged{};
};

}  // namespace runsdk::internal
