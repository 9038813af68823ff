#include "machine/retry.h"

#include <algorithm>
#include <ranges>

#include "base/model/arguments.h"

namespace runsdk::internal {
namespace {

// Functions such as `db.run` and `db.batch` can make the same change.
std::string_view FamilyOf(std::string_view function) {
  return function.substr(0, function.rfind('.'));
}

}  // namespace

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
  const auto like = std::ranges::find_if(calls, [&](const EarlierCall* call) {
    return call->writes && FamilyOf(call->function) == FamilyOf(function);
  });
  if (like == calls.end() ||
      std::ranges::binary_search(header_->earlier.value().undone, CallDigest(function, args)))
    return std::nullopt;
  return Failure{.code = code::kAlreadyDone,
                 .message = function + " was not called, because " + (*like)->function +
                            " already took effect with other arguments in the run " +
                            (*like)->id.run_id +
                            ". A retry must make that call in the same way first, and then gets "
                            "its result"};
}

std::optional<Millis> Retry::TimeOfTurn(size_t turn) const {
  if (unmatched_.empty() || turn >= header_->earlier.value().times.size()) return std::nullopt;
  return header_->earlier.value().times[turn];
}

}  // namespace runsdk::internal
