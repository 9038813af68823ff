#pragma once

// Types for removing all that a store holds of one customer. See docs/erasure.md.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/reflect.h"
#include "runsdk/value.h"

namespace runsdk {

// Says whose data a secret or an item is, so that Runtime::Erase can find it.
struct Owner {
  // If not set, the data belongs to no tenant, and no erasure removes it.
  std::optional<std::string> scope{};
  // If empty, the data belongs to the scope as a whole.
  std::string principal{};
};

// What Runtime::Erase removes: a whole scope, one principal of the scope, or some of its runs.
struct Erasure {
  // Required. The default scope of runs is the empty string.
  std::optional<std::string> scope{};
  // If both are set, the run must belong to the principal.
  std::optional<std::string> principal{};
  std::optional<std::string> run_id{};
  // Who asked for the erasure, for its receipt. Required.
  std::string by{};
  // With either of these, only some of the principal's runs are removed, each as by `run_id`: those
  // that have this label, and those with these ids. They need `principal`.
  std::optional<std::string> label{};
  std::optional<std::vector<std::string>> run_ids{};
};

// How many of each thing Runtime::Erase removed.
struct RUNSDK_EXPORT ErasureReport {
  int64_t runs = 0;
  int64_t sessions = 0;
  int64_t requests = 0;
  int64_t grants = 0;
  // Items include the keys of `kv` and the records of apps.
  int64_t items = 0;
  int64_t secrets = 0;
  int64_t accounts = 0;
  // The number of receipts whose details were blanked.
  int64_t receipts = 0;
  // The items that the principal wrote last, and that were kept because others have written them
  // too.
  int64_t shared_items = 0;
  // The rows of the whole store that were kept because they do not record whose they are.
  int64_t unattributed = 0;
  // The keyed hash by which the erasure's receipt names its subject.
  std::string subject{};

  // Returns the JSON form that all languages share. See Outcome::ToValue.
  Value ToValue() const;
};
RUNSDK_STRUCT(ErasureReport, runs, sessions, requests, grants, items, secrets, accounts, receipts,
              shared_items, unattributed, subject)

}  // namespace runsdk
