#pragma once

// Types for reading and verifying a store's receipts: its signed, hash-chained record of verdicts,
// decisions and effects. See docs/audit.md.

#include <cstdint>
#include <optional>
#include <string>

#include "runsdk/export.h"
#include "runsdk/outcome.h"
#include "runsdk/reflect.h"
#include "runsdk/value.h"

namespace runsdk {

// Selects a page of Runtime::Receipts.
struct ReceiptQuery {
  // If not empty, only the receipts of this run.
  std::string run_id{};
  // Only receipts with a higher number. Pass the last number of the previous page.
  int64_t after = 0;
  // The page size. Unlimited if not set.
  std::optional<int64_t> limit{};
};

struct AuditOptions {
  // Set one of these to verify something other than the runtime's own store. `store` is the path or
  // URL of a store, whose sealing key is not needed. `file` is the path of exported receipts.
  std::string store{};
  std::string file{};
  // The public key that you trust, in hexadecimal: any of the keys that have signed the chain.
  // Defaults to the key recorded in the store.
  std::string key{};
  // The `head` of an earlier report. With it, verification also detects receipts that were removed
  // from the end of the chain.
  std::string head{};
};

// The result of Runtime::VerifyAudit.
struct RUNSDK_EXPORT AuditReport {
  struct Problem {
    enum class Kind : uint8_t { kAltered, kMissing, kReordered };

    Kind kind = Kind::kAltered;
    int64_t receipt = 0;
    std::string message{};
  };

  // How many receipts are valid, counting from the first. `head` is the number and hash of the last
  // valid receipt, and `key` is the public key that signs the next receipt.
  int64_t receipts = 0;
  std::string head{};
  std::string key{};
  // How many receipts are stored but not yet signed. Any runtime that has the store's key signs
  // them before it verifies.
  int64_t waiting = 0;
  // The first problem found, if any.
  std::optional<Problem> problem{};

  bool ok() const { return !problem; }
  Value ToValue() const;
};
RUNSDK_ENUM(AuditReport::Problem::Kind, "altered", "missing", "reordered")
RUNSDK_STRUCT(AuditReport::Problem, kind, receipt, message)

// The result of running a script again and comparing what it does with its journal.
struct RUNSDK_EXPORT ReplayReport {
  std::string run_id{};
  // How many turns and calls matched the journal. A turn is one stretch of script execution: from
  // the start, a call's result or a timer, until the script has to wait again.
  int64_t turns = 0;
  int64_t calls = 0;
  // Why the replay failed. Not set if everything matched.
  std::optional<Failure> error{};

  bool matches() const { return !error; }
  Value ToValue() const;
};

}  // namespace runsdk
