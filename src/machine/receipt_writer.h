#pragma once

#include <map>
#include <optional>
#include <string>

#include "approval/gate.h"
#include "machine/recorder.h"

namespace runsdk::internal {

// Writes the receipts of one attempt. Call it right after adding the journal entry that a receipt
// describes, so that the two are stored in one transaction.
class ReceiptWriter {
 public:
  ReceiptWriter(Recorder& recorder, const AttemptConfig& config)
      : recorder_(recorder), config_(config) {}

  void OnVerdict(uint32_t call, const Assessment& assessment, const GateResult& gate_result,
                 Millis now, std::optional<Preconditions> preconditions = std::nullopt);
  // Does nothing for a read, or for a call that had no intent.
  void OnEffect(uint32_t call, Millis now,
                std::optional<Preconditions> preconditions = std::nullopt);
  void OnExpiry(const std::string& request_id, Millis time);

 private:
  ValueWriter BeginDetails(uint32_t call, Effect effect) const;
  Receipt ReceiptOf(uint32_t call, Receipt::Kind kind, std::string_view result, Millis now,
                    ValueWriter& details);

  Recorder& recorder_;
  const AttemptConfig& config_;
  // The hash of the policy that last judged each call.
  std::map<uint32_t, std::string> policies_;
};

}  // namespace runsdk::internal
