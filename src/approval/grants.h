#pragma once

#include <array>
#include <string>
#include <vector>

#include "approval/conditions.h"
#include "base/model/records.h"
#include "runsdk/authority.h"

namespace runsdk::internal {

// A grant, with what it takes to use it.
struct GrantRecord {
  Grant grant{};
  std::vector<Decider> deciders{};
  // The CallDigest of the call that was approved.
  std::string digest{};
  Version version{};
  // Those that its giver was shown. It covers no run that has another.
  std::vector<std::string> labels{};
};
RUNSDK_STRUCT(GrantRecord, grant, deciders, digest, version, labels)

// Throws INVALID_DECISION if its grant is malformed, is not narrow enough, or could cover nothing.
void CheckGrantTerms(const Decision& decision, const Request& request);

// That of a request whose approvals, which carry one, are complete. One call gives at most
// one, however often it asks.
GrantRecord NewGrant(const RequestStanding& standing, const std::string& application, Millis now);

// What a grant is filed under, and where to look for one that covers a call: the narrowest first.
std::string HolderOf(const GrantRecord& record);
std::array<std::string, 4> HoldersFor(const Caller& caller, const std::string& digest);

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
