#pragma once

// What the simulated processes of one schedule share, and the truth about what they did.

#include <array>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "crashes/model_script.h"
#include "crashes/schedule.h"
#include "store/items.h"
#include "store/stored.h"

namespace runsdk::test::crashes {

inline constexpr Millis kLeaseMs = 3000;
// The principal of every run, and the account that calls of Function::kBudgeted are charged to.
inline constexpr char kPrincipal[] = "pat";
inline constexpr char kAccount[] = "all";

inline void Require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

// Runs a job in a transaction of its own, and throws its error.
template <class T>
T RunAlone(internal::Vault& vault, const internal::JobFor<T>& typed) {
  const auto ends = RunTogether(vault, std::array{&typed.job}, internal::Locking::kWait);
  if (ends.front().error) std::rethrow_exception(ends.front().error);
  return std::move(*typed.result).value();
}

inline std::string MarkOf(const std::string& run_id, uint32_t call) {
  return run_id + " " + std::to_string(call) + ";";
}

struct CallTruth {
  // How often its function was started in order to act, and how often it got to.
  int starts = 0;
  int effects = 0;
  std::string key{};
  // What people said, and the store took.
  std::set<std::string> approvers{};
  std::set<std::string> retries{};
  // The number of its stored intents, which identifies its latest try.
  int intents = 0;
  // The last try whose outcome a person decided, and the last whose late result came before that.
  int decided_try = -1;
  int recorded_try = -1;
};

struct RunTruth {
  std::vector<Stage> stages{};
  std::map<uint32_t, CallTruth> calls{};
  // Its first append went through.
  bool exists = false;
  int64_t stored_bytes = 0;
  // The decisions of people that the store took.
  std::vector<Decision> decisions{};
};

struct GrantTruth {
  // The stored intents that used it, and the calls that were started on its authority.
  int64_t intents = 0;
  std::set<std::string> calls{};
};

// The session that all the runs of some schedules belong to.
struct SessionTruth {
  // The runs in the order in which they were stored, and those whose variables were kept.
  std::vector<std::string> started{};
  std::vector<std::string> chain{};
  std::set<std::string> ended{};
};

struct World {
  // From 0 to `count` - 1.
  int64_t Pick(int64_t count) {
    return static_cast<int64_t>(dice() % static_cast<uint64_t>(count));
  }
  // Never, once the faults are over.
  bool Fault(int per_thousand) { return faulty && Pick(1000) < per_thousand; }

  // The marks of the calls of Function::kCounting that the store has taken in.
  Item Counted() {
    const auto items = internal::LoadItems(observer.vault, "", {.key = "counted"}, false);
    return items.empty() ? Item{.value = ""} : items[0];
  }
  bool HasCounted(const std::string& mark) {
    return Counted().value.As<std::string>().find(mark) != std::string::npos;
  }

  // Whether transactions can overlap, as on PostgreSQL.
  bool overlaps() const { return internal::sql::IsUrl(options.store); }

  const RuntimeOptions& options;
  const internal::PolicySlot& policy;
  // The checks use the store through it. It has no faults, and nothing happens in its transactions.
  internal::Stored& observer;
  // The clock on the wall, which can jump. The store reads it.
  Millis& now;
  Bug bug;
  std::mt19937_64 dice;
  Tally& tally;
  // The clock of timers, which cannot.
  Millis elapsed = 0;
  bool faulty = true;

  // If set, it lets the processes that are free take this many steps.
  std::function<void(int64_t steps)> interleave{};
  // How many transactions are open while their processes are suspended.
  int64_t open_transactions = 0;
  // A check that failed inside a call to the store. If it were thrown, the store would catch it.
  std::exception_ptr broken{};

  // How many calls of Function::kBudgeted all the runs may make together, and a grant covers.
  int64_t budget = 1;
  int64_t calls_of_grant = 1;

  // The truth, which changes at the moment of each commit.
  std::map<std::string, RunTruth> runs{};
  std::map<std::string, GrantTruth> grants{};
  std::optional<SessionTruth> session{};
  // Those in force, by their reasons.
  std::map<std::string, Revocation> revocations{};
  int64_t spent = 0;
  // The item's marks, in the order of their commits.
  std::string marks{};
  // The receipts that each run must have, in order. Those of no run have an empty id.
  std::map<std::string, std::vector<std::string>> receipts{};
};

}  // namespace runsdk::test::crashes
