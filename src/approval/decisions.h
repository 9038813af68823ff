#pragma once

// Binds a decision to its request, and validates it.

#include <string>
#include <string_view>

#include "base/model/records.h"

namespace runsdk::internal {

// Derives a request's id from everything that the person is shown, so that a decision cannot be
// used for anything else. `number` is how many requests the call has made before.
std::string RequestId(std::string_view idempotency_key, int number, const Question& question,
                      const Value& args, const Judgment& terms);

// Returns `decision` with the roles that `policy` gives to the person who made it.
Decision WithRoles(Decision decision, const Policy& policy);

// Returns true for a new decision, and false for a repeat of one in `standing`. Throws
// INVALID_DECISION if it does not suit the request, STALE_DECISION if it comes too late, or
// NOT_AN_APPROVER.
bool IsNewDecision(const RequestStanding& standing, const Decision& decision,
                   const ResolvedLimits& limits, Millis now);

// Replaces each "[secret]" in the decision's edited arguments with the original value. Throws
// INVALID_DECISION.
Decision WithSecrets(Decision decision, const RequestStanding& standing);

}  // namespace runsdk::internal
