#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "checkpoint/session_state.h"

namespace runsdk::internal {

struct Repeat {
  const RememberedWrite* write = nullptr;
  // The two calls are the same except for random ids, so the earlier result does not fit this call.
  bool has_other_ids = false;
};

// Matches the writes of one run, one for one, with those that its session remembers of other runs.
class Repeats {
 public:
  // `session` may be null, and must not change while this object is in use.
  explicit Repeats(const SessionState* session) : session_(session) {}

  // Returns the write that a call repeats, by its checked arguments or by those that the script
  // wrote. A write that is in doubt or waits comes first, and matches any number of calls.
  std::optional<Repeat> Match(const Ledger& ledger, const std::string& function,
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

// Returns ALREADY_DONE unless `on_repeat` lets the repeating call go on.
std::optional<Failure> RefusalToRepeat(const Repeat& repeat, OnRepeat on_repeat);

}  // namespace runsdk::internal
