#pragma once

#include <string>
#include <vector>

#include "approval/conditions.h"
#include "base/records.h"
#include "runsdk/authority.h"

namespace runsdk::internal {

// A grant, with what it takes to use it.
struct GrantRecord {
  Grant grant{};
  std::vector<Decider> deciders{};
  // The CallDigest of the call that was approved.
  std::string digest{};
};
RUNSDK_STRUCT(GrantRecord, grant, deciders, digest)

// Throws INVALID_DECISION if the terms are malformed, or not narrow enough.
void CheckGrantTerms(const GrantTerms& terms, const Request& request);

// That of a request whose approvals, which carry one, are complete.
GrantRecord NewGrant(const RequestStanding& standing, const std::string& application, Millis now);

// Names all the grants that could cover a call. `run_id` is empty for those of its principal.
std::string GrantHolder(const std::string& application, const std::string& scope,
                        const std::string& principal, const std::string& function,
                        const std::string& run_id);

// The bounds of a grant, read once.
class GrantBounds {
 public:
  explicit GrantBounds(const GrantRecord& record);

  // `arguments` are as in Request, so no bound on a secret is ever met.
  bool Cover(const Value& arguments, const std::string& digest) const;

 private:
  // Empty if there are conditions instead.
  std::string digest_;
  Paths paths_;
  std::vector<Condition> conditions_;
};

}  // namespace runsdk::internal
