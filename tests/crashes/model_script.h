#pragma once

// Stands in for a script and its task, so that a schedule needs no process.

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "base/model/records.h"

namespace runsdk::test::crashes {

using internal::Millis;

// The functions that a script has. All but the first are writes.
enum class Function : uint8_t {
  kRead,
  kWrite,
  kIdempotent,
  kApproved,
  kApprovedByTwo,
  kApprovedInTime,
  kAfterLogin,
  kBudgeted,
  // Adds its mark to an item that all the runs share.
  kCounting,
  // Needs an approval or a grant. The grants cover all the runs.
  kGranted,
};
RUNSDK_ENUM(Function, "read", "write", "idempotent", "approved", "approvedByTwo", "approvedInTime",
            "afterLogin", "budgeted", "counting", "granted")

// Calls and a timer that start together. It waits for them all, or in a race for the first.
struct Stage {
  std::vector<Function> calls{};
  std::optional<Millis> sleep_ms{};
  bool race = false;
};

// The one argument of each call is its index.
class ModelScript {
 public:
  explicit ModelScript(const std::vector<Stage>& stages) : stages_(stages) {}

  internal::TurnReport Take(const internal::Delivery& delivery) {
    using Kind = internal::Delivery::Kind;
    bool moves_on = delivery.kind == Kind::kStart;
    if (delivery.kind == Kind::kTimer) timer_.reset();
    if (delivery.kind == Kind::kTimer || (!moves_on && awaited_.erase(delivery.call) > 0))
      moves_on = stages_[begun_ - 1].race || (awaited_.empty() && !timer_);
    if (!moves_on) return {.wake_at = timer_};

    awaited_.clear();
    timer_.reset();
    if (begun_ == stages_.size()) return {.settled = true, .value = "done"};
    const Stage& stage = stages_[begun_++];
    if (stage.sleep_ms) timer_ = delivery.time + *stage.sleep_ms;
    internal::TurnReport report{.wake_at = timer_};
    for (const Function function : stage.calls) {
      report.calls.push_back(
          {.function = static_cast<uint32_t>(function), .args = Value::Array({calls_})});
      awaited_.insert(calls_++);
    }
    return report;
  }

 private:
  const std::vector<Stage>& stages_;
  size_t begun_ = 0;
  uint32_t calls_ = 0;
  std::set<uint32_t> awaited_;
  std::optional<Millis> timer_;
};

}  // namespace runsdk::test::crashes
