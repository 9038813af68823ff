#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "checkpoint/session_state.h"

namespace runsdk::internal {

// Matches the writes of one run, one for one, with those that its session remembers of other runs.
class Repeats {
 public:
  // `session` may be null, and must not change while this object is in use.
  explicit Repeats(const SessionState* session) : session_(session) {}

  // Returns the write that a call repeats, by its checked arguments or by those that the script
  // wrote, or null. A write that is in doubt or waits comes first, and matches any number of calls.
  const RememberedWrite* Match(const Ledger& ledger, const std::string& function,
                               const Value& checked, const Value& written);
  bool remembers_nothing() const;

 private:
  void Index(const Ledger& ledger);

  const SessionState* session_;
  bool indexed_ = false;
  std::set<std::string_view> functions_;
  std::multimap<std::string_view, const RememberedWrite*> unsettled_;
  std::multimap<std::string_view, const RememberedWrite*> done_;
  std::set<CallOfRun> matched_;
};

// The failure of a run that has RunOptions::expects_repeats, at a write that can repeat nothing.
Failure NothingToReuse(const std::string& function);

// Returns ALREADY_DONE unless `on_repeat` lets a call that repeats `write` go on.
std::optional<Failure> RefusalToRepeat(const RememberedWrite& write, OnRepeat on_repeat);

}  // namespace runsdk::internal
