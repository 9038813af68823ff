#pragma once

#include <string>
#include <vector>

#include "checkpoint/ledger.h"

namespace runsdk::internal {

// Starts each digest that leaves out the ids which the run got from crypto.randomUUID().
inline constexpr char kWithoutIds = '~';

// Returns the digests by which a call of the run is recognized when another run repeats it, the
// most exact first. Two calls are the same if they share a digest.
//
// `forms` are the call's arguments at different stages, since a check may add a new id or the
// current state, and an approver may edit them. An undefined argument or member counts as left out.
// Each form also has a digest without the times that the script read from its clock, since a script
// that is sent again reads other times, and likewise one without its random ids.
std::vector<std::string> WriteDigests(const Ledger& ledger, const std::string& function,
                                      const std::vector<Value>& forms);

}  // namespace runsdk::internal
