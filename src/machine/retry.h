#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "checkpoint/ledger.h"

namespace runsdk::internal {

// Matches the calls of a run that has RunOptions::retry_of, one for one, with those of its earlier
// tries. For any other run it matches nothing.
class Retry {
 public:
  explicit Retry(const Ledger& ledger);

  // Returns the earlier call whose result this call gets, or null.
  const EarlierCall* Match(const std::string& function, const Value& args);
  // For a write that has no match: returns ALREADY_DONE if it could take the place of an earlier
  // write.
  std::optional<Failure> Refusal(const std::string& function, const Value& args) const;
  // The time that the script saw in the turn at this index. It sees that time again while earlier
  // writes are unmatched, so that arguments which hold the time are the same.
  std::optional<Millis> TimeOfTurn(size_t turn) const;

 private:
  std::shared_ptr<const Header> header_;
  // By digest, and then in the order in which they were made.
  std::multimap<std::string_view, const EarlierCall*> unmatched_;
};

}  // namespace runsdk::internal
