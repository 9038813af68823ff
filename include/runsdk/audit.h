#pragma once

// Reading and checking what a store has recorded. See docs/audit.md.

#include <cstdint>
#include <optional>
#include <string>

#include "runsdk/export.h"
#include "runsdk/outcome.h"
#include "runsdk/reflect.h"
#include "runsdk/value.h"

namespace runsdk {

struct ReceiptQuery {
  // Of this run alone, if set.
  std::string run_id{};
  // The number of the last receipt of the page before.
  int64_t after = 0;
  // All, if not set.
  std::optional<int64_t> limit{};
};

struct AuditOptions {
  // What to verify, if not the runtime's own store: the path or URL of a store, whose sealing key
  // is not needed, or the path of exported receipts.
  std::string store{};
  std::string file{};
  // The public key that you trust, in hexadecimal. By default, the one that the store has.
  std::string key{};
  // The `head` of an earlier report. With it, receipts that were cut off the end are missed too.
  std::string head{};
};

struct RUNSDK_EXPORT AuditReport {
  struct Problem {
    enum class Kind : uint8_t { kAltered, kMissing, kReordered };

    Kind kind = Kind::kAltered;
    int64_t receipt = 0;
    std::string message{};
  };

  // How many receipts are sound, from the first on, and the number and hash of the last of them.
  int64_t receipts = 0;
  std::string head{};
  std::string key{};
  // The first, if there is any.
  std::optional<Problem> problem{};

  bool ok() const { return !problem; }
  Value ToValue() const;
};
RUNSDK_ENUM(AuditReport::Problem::Kind, "altered", "missing", "reordered")
RUNSDK_STRUCT(AuditReport::Problem, kind, receipt, message)

// What came of running a script again, against its journal.
struct RUNSDK_EXPORT ReplayReport {
  std::string run_id{};
  // What it did as before.
  int64_t turns = 0;
  int64_t calls = 0;
  // Why it got no further, if it did not get to the end.
  std::optional<Failure> error{};

  bool matches() const { return !error; }
  Value ToValue() const;
};

}  // namespace runsdk
