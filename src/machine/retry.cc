#include "machine/retry.h"

#include <algorithm>
#include <ranges>

#include "base/model/arguments.h"

namespace runsdk::internal {

Retry::Retry(const Ledger& ledger) : header_(ledger.shared_header()) {
  if (!header_->earlier) return;
  std::set<CallOfRun> matched;
  for (const CallState& call : ledger.calls()) {
    if (call.repeats) matched.insert(*call.repeats);
  }
  for (const EarlierCall& call : header_->earlier->calls) {
    if (!matched.contains(call.id)) unmatched_.emplace(call.digest, &call);
  }
}

const EarlierCall* Retry::Match(const std::string& function, const Value& args) {
  if (unmatched_.empty()) return nullptr;
  const std::string digest = CallDigest(function, args);
  const auto found = unmatched_.lower_bound(digest);
  if (found == unmatched_.end() || found->first != digest) return nullptr;
  return unmatched_.extract(found).mapped();
}

std::optional<Failure> Retry::Refusal(const std::string& function, const Value& args) const {
  const auto calls = unmatched_ | std::views::values;
  const auto unmatched = std::ranges::find_if(calls, &EarlierCall::writes);
  if (unmatched == calls.end() ||
      std::ranges::binary_search(header_->earlier.value().undone, CallDigest(function, args)))
    return std::nullopt;
  return Failure{
      .code = code::kAlreadyDone,
      .message = function + " was not called, because " + (*unmatched)->function +
                 " already took effect in the run " + (*unmatched)->id.run_id +
                 ". A retry must first make that call with the same arguments, and then gets "
                 "its result"};
}

std::optional<Millis> Retry::TimeOfTurn(size_t turn) const {
  if (unmatched_.empty() || turn >= header_->earlier.value().times.size()) return std::nullopt;
  return header_->earlier.value().times[turn];
}

}  // namespace runsdk::internal
