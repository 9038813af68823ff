#pragma once

#include <array>
#include <string>
#include <vector>

#include "approval/conditions.h"
#include "base/model/records.h"
#include "runsdk/authority.h"

namespace runsdk::internal {

// A grant, with the facts needed to decide whether it covers a call.
struct GrantRecord {
  Grant grant{};
  std::vector<Decider> deciders{};
  // The CallDigest of the call that was approved.
  std::string digest{};
  Version version{};
  // The labels that the approver was shown. The grant does not cover a run with any other label.
  std::vector<std::string> labels{};
};
RUNSDK_STRUCT(GrantRecord, grant, deciders, digest, version, labels)

// Throws INVALID_DECISION if the decision's grant is malformed, too broad, or could cover nothing.
void CheckGrantTerms(const Decision& decision, const Request& request);

// A grant's id depends only on the run and the call, so a call creates at most one grant, however
// often it asks.
std::string GrantId(const std::string& run_id, uint32_t call);

// Makes the grant for a fully approved request whose last approval has GrantTerms.
GrantRecord NewGrant(const RequestStanding& standing, const std::string& application, Millis now);

// HolderOf is the key that a grant is stored under. HoldersFor lists the keys of the grants that
// could cover a call, narrowest first.
std::string HolderOf(const GrantRecord& record);
std::array<std::string, 4> HoldersFor(const Caller& caller, const std::string& digest);

// A grant's conditions on arguments, parsed once.
class GrantBounds {
 public:
  explicit GrantBounds(const GrantRecord& record);

  // `arguments` are redacted as in Request::arguments, so a condition on a secret is never met.
  bool Cover(const Value& arguments, const std::string& digest) const;

 private:
  // The digest of the only arguments that are covered. Empty if the grant has conditions instead.
  std::string digest_;
  Paths paths_;
  std::vector<Condition> conditions_;
};

}  // namespace runsdk::internal
