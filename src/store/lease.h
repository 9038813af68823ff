#pragma once

#include <memory>
#include <optional>
#include <string>

#include "checkpoint/append.h"
#include "checkpoint/session_state.h"
#include "store/rows.h"

namespace runsdk::internal {

// The exclusive right to append to one run's journal.
struct Lease {
  std::string run_id{};
  int64_t fence = 0;
  // The previous holder never released its lease.
  bool taken_over = false;
  // The run's row as the holder last tried to write it. Each append replaces it, so do not use it
  // while an append is under way.
  std::shared_ptr<RunRow> row{};
};

// A run that this process has acquired, with what an attempt needs in order to start.
struct Held {
  Journal journal;
  // Not set without a store.
  std::optional<Lease> lease{};
  Inbox inbox{};
  // See AttemptConfig::session.
  std::shared_ptr<const SessionState> session{};
  // Without a store: the runs of its session that the run follows.
  ScriptChain earlier{};
};

}  // namespace runsdk::internal
