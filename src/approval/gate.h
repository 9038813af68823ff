#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/model/records.h"

namespace runsdk::internal {

// The gate's decision on a call that has been assessed.
struct GateResult {
  // The assessment's judgment, with the budgets' verdicts added.
  Judgment judgment{};
  // The verdict of the rules and budgets alone, before approvals, plans and grants are considered.
  Verdict::Kind ruled = Verdict::Kind::kDeny;
  // Set if the call runs, or if it fails. If neither is set, it needs approval as `judgment` says.
  std::optional<AuthorizedCall> authorized{};
  std::optional<Failure> failure{};
  // The call needs approval, but the reviewer may be asked before a person.
  bool reviewable = false;
  // What the call costs if it runs. `charges` all go in the journal. `shared` are those that the
  // store's accounts also record.
  std::vector<Charge> charges{};
  std::vector<SharedCharge> shared{};
};

// Decides whether a call runs, fails or needs approval. Every call passes here between its check
// and its function. It is a pure function, and the only maker of an AuthorizedCall.
class Gate {
 public:
  // The first of these that applies decides: a person's approval of this call, a person's earlier
  // denial of an identical call, the approved plan, the policy, a grant, the reviewer. None of them
  // overrides a denial by a rule or a budget.
  static GateResult Pass(const Header& header, uint32_t index, const std::string& function,
                         Effect effect, const Assessment& assessment, const RunHistory& run,
                         const CallHistory& call);
};

}  // namespace runsdk::internal
