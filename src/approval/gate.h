#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/model/records.h"

namespace runsdk::internal {

// What becomes of a call that was assessed.
struct GateResult {
  // With the budgets' word in it.
  Judgment judgment{};
  // What rules and budgets said, before anything that the run has been through.
  Verdict::Kind ruled = Verdict::Kind::kDeny;
  // The call runs or fails. If neither is set, it asks as the judgment says.
  std::optional<AuthorizedCall> authorized{};
  std::optional<Failure> failure{};
  // It asks, but the reviewer may be tried first.
  bool reviewable = false;
  // What running takes: all of it for the journal, and for the store what that keeps.
  std::vector<Charge> charges{};
  std::vector<SharedCharge> shared{};
};

// Every call passes here between its check and its function.
class Gate {
 public:
  // The authority that comes first stands: a person's word on this call, their denial of the same
  // one, the plan, the policy, a grant, and the reviewer. None of them lifts a denial.
  static GateResult Pass(const Header& header, uint32_t index, const std::string& function,
                         Effect effect, const Assessment& assessment, const RunHistory& run,
                         const CallHistory& call);
};

}  // namespace runsdk::internal
