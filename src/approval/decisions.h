#pragma once

// What binds a decision to its request.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/model/records.h"

namespace runsdk::internal {

// It covers all that the person is shown, so no decision can be used for anything else.
// `number` counts the requests of the call.
std::string RequestId(std::string_view idempotency_key, int number, const Question& question,
                      const Value& args, const Judgment& terms);

// With the roles that `policy` adds to those of whoever made it.
Decision WithRoles(Decision decision, const Policy& policy);

// Whether `decision` is new, and not the same as one that `standing` has already. Throws
// INVALID_DECISION if it does not fit, STALE_DECISION if it comes too late, and NOT_AN_APPROVER.
bool IsNewDecision(const RequestStanding& standing, const Decision& decision,
                   const ResolvedLimits& limits, Millis now);

// Puts the secrets back for which an edit has "[secret]". Throws INVALID_DECISION.
Decision WithSecrets(Decision decision, const RequestStanding& standing);

}  // namespace runsdk::internal
