#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "checkpoint/entries.h"

namespace runsdk::internal {

// Collects the steps of a preview into a Plan.
class Preview {
 public:
  // `shown` is the request that this call would open outside a plan.
  void Add(const entry::Step& step, const Request& shown);
  // Marks the calls from index `first` on as guesses, because the script had by then received the
  // simulated result of the call `cause`.
  void GuessFrom(uint32_t first, uint32_t cause);

  bool empty() const { return steps_.empty(); }
  const std::string& policy() const { return policy_; }
  Plan ToPlan(const std::string& shortfall) const;
  // The terms of the plan's request, which combine the requirements of every step.
  Judgment Terms() const;

 private:
  struct Guess {
    uint32_t first;
    uint32_t cause;
  };

  // By call index.
  std::map<uint32_t, PlanStep> steps_;
  std::optional<Guess> guess_;
  Judgment terms_{.kind = Verdict::Kind::kAsk};
  std::string policy_;
};

}  // namespace runsdk::internal
