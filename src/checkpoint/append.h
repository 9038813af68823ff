#pragma once

// What an attempt and the store of its run exchange. The machine makes an Append, and the store
// answers with an Inbox.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/model/records.h"

namespace runsdk::internal {

// What goes to the store together with an entry.
struct Attachment {
  // Where in the journal that entry ends.
  int64_t position = 0;
  Receipt receipt{};
  std::optional<Clearance> clearance{};
  // Of one that was refused: set if to try again would not help.
  std::optional<Failure> failure{};
};

// What goes to the store in one transaction, which also renews the lease.
struct Append {
  // Journal text, and where in the journal it starts.
  std::string text{};
  int64_t offset = 0;
  ResolvedLimits limits{};
  // The requests that opened or closed, as they now stand.
  std::vector<RequestStanding> requests{};
  std::vector<Attachment> attachments{};
  // Without a function.
  Caller caller{};
  Status status = Status::kRunning;
  std::optional<Millis> wake_at{};
  // How many the journal has.
  int64_t turns = 0;
  // With `release`: why the attempt ends, if it does so early.
  std::optional<Failure> interruption{};
  // With that: no worker is to take the run up, only the application's own resume.
  bool set_aside = false;
  // Something waits for it, so it must survive a loss of power.
  bool durable = false;
  // Gives up the lease; with `unless_inbox`, only if the inbox is empty.
  bool release = false;
  bool unless_inbox = false;
};

// What other processes have said to a run that it has not acted on.
struct Inbox {
  std::vector<TimedDecision> decisions{};
  bool cancel = false;

  bool empty() const { return decisions.empty() && !cancel; }
};

}  // namespace runsdk::internal
