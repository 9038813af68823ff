#include "base/model/judgment.h"

#include <algorithm>

#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxReasonBytes = 16384;
constexpr size_t kMaxSummaryBytes = 1024;
constexpr int kMaxApprovers = 100;

}  // namespace

std::vector<Decider> DecidersOf(const std::vector<Decision>& decisions) {
  std::vector<Decider> deciders;
  deciders.reserve(decisions.size());
  for (const Decision& decision : decisions)
    deciders.push_back({.by = decision.by, .roles = decision.roles});
  return deciders;
}

std::vector<std::string> NamesOf(const std::vector<Decider>& deciders) {
  std::vector<std::string> names;
  names.reserve(deciders.size());
  for (const Decider& decider : deciders) names.push_back(decider.by);
  return names;
}

bool IsAmong(const Decider& decider, const Approvers& approvers, const std::string& principal) {
  if (decider.by.empty() || (approvers.not_self && decider.by == principal)) return false;
  return approvers.roles.empty() ||
         std::ranges::find_first_of(decider.roles, approvers.roles) != decider.roles.end();
}

bool Satisfy(const std::vector<Decider>& deciders, const std::vector<Approvers>& demands,
             const std::string& principal) {
  return std::ranges::all_of(demands, [&](const Approvers& approvers) {
    return approvers.count <= std::ranges::count_if(deciders, [&](const Decider& decider) {
             return IsAmong(decider, approvers, principal);
           });
  });
}

Judgment Judgment::Of(const Verdict& verdict) {
  Judgment judgment{.kind = verdict.kind,
                    .reason = Excerpt(verdict.reason, kMaxReasonBytes),
                    .summary = Excerpt(verdict.summary, kMaxSummaryBytes),
                    .expires_in_ms = verdict.expires_in_ms,
                    .human_only = verdict.human_only};
  if (const auto& approvers = verdict.approvers) {
    if (approvers->count < 1 || approvers->count > kMaxApprovers ||
        !std::ranges::all_of(approvers->roles, IsUtf8)) {
      throw Error(code::kInvalidOption, "approvers need a count from 1 to 100, and roles in UTF-8");
    }
    judgment.approvers = {*approvers};
    judgment.human_only = true;
  }
  return judgment;
}

void Judgment::Add(const Judgment& other) {
  if (kind != other.kind) {
    if (other.kind > kind) *this = other;
    return;
  }
  if (!other.reason.empty() && reason.size() < kMaxReasonBytes)
    reason += (reason.empty() ? "" : "; ") + other.reason;
  if (summary.empty()) summary = other.summary;
  rules.insert(rules.end(), other.rules.begin(), other.rules.end());
  for (const Approvers& more : other.approvers) {
    if (std::ranges::find(approvers, more) == approvers.end()) approvers.push_back(more);
  }
  if (const auto& expiry = other.expires_in_ms)
    expires_in_ms = std::min(*expiry, expires_in_ms.value_or(*expiry));
  human_only |= other.human_only;
  over_budget |= other.over_budget;
}

}  // namespace runsdk::internal
