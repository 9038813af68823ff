#include "checkpoint/preview.h"

#include <algorithm>

#include "base/value/sketch.h"

namespace runsdk::internal {

void Preview::Add(const entry::Step& step, const Request& shown) {
  steps_[step.call] = {.function = shown.function,
                       .effect = step.effect,
                       .arguments = shown.arguments,
                       .summary = shown.summary,
                       .line = shown.line,
                       .reason = shown.reason};
  policy_ = step.policy;
  Judgment demands = step.terms;
  demands.reason.clear();
  std::erase_if(demands.rules,
                [&](const auto& rule) { return std::ranges::count(terms_.rules, rule) > 0; });
  terms_.Add(demands);
}

void Preview::GuessFrom(uint32_t first, uint32_t cause) {
  if (!guess_) guess_ = {.first = first, .cause = cause};
}

Plan Preview::ToPlan(const std::string& shortfall) const {
  Plan plan;
  for (const auto& [call, step] : steps_) {
    plan.steps.push_back(step);
    if (!guess_ || call < guess_->first) continue;
    plan.steps.back().guess = true;
    if (!plan.caveat.empty()) continue;
    plan.caveat = "From step " + std::to_string(plan.steps.size()) +
                  " on this is a guess: the script went on without the real result of " +
                  steps_.at(guess_->cause).function + ".";
  }
  if (!shortfall.empty())
    plan.caveat += (plan.caveat.empty() ? "" : " ") + ("The plan may stop short: " + shortfall);
  return plan;
}

Judgment Preview::Terms() const {
  std::map<std::string, int> counts;
  for (const auto& [call, step] : steps_) ++counts[step.function];
  std::string names;
  for (const auto& [function, count] : counts) {
    names += (names.empty() ? ": " : ", ") + function;
    if (count > 1) names += " (" + std::to_string(count) + " times)";
  }
  Judgment terms = terms_;
  terms.summary = "A plan of " + std::to_string(steps_.size()) +
                  (steps_.size() == 1 ? " call" : " calls") + Cut(names, 240);
  terms.reason =
      "Nothing has been changed yet. Approval lets these calls through, once each; any other write "
      "will ask";
  return terms;
}

}  // namespace runsdk::internal
