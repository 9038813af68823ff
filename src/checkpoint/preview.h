#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "checkpoint/entries.h"

namespace runsdk::internal {

// What the steps of a preview add up to.
class Preview {
 public:
  // `shown` is the request that the call would be by itself.
  void Add(const entry::Step& step, const Request& shown);
  // The script was given the made-up result of `cause`, before it made the call `first`.
  void GuessFrom(uint32_t first, uint32_t cause);

  bool empty() const { return steps_.empty(); }
  const std::string& policy() const { return policy_; }
  Plan ToPlan(const std::string& shortfall) const;
  // Those of the plan's request, which has the demands of every step.
  Judgment Terms() const;

 private:
  struct Guess {
    uint32_t first;
    uint32_t cause;
  };

  // By call.
  std::map<uint32_t, PlanStep> steps_;
  std::optional<Guess> guess_;
  Judgment terms_{.kind = Verdict::Kind::kAsk};
  std::string policy_;
};

}  // namespace runsdk::internal
