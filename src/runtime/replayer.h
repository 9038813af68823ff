#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "runtime/services.h"

namespace runsdk::internal {

// Gives a task all that a script was given, and compares what it does with the journal. It has no
// functions and no lease, so it can change nothing. It lives on the loop.
class Replayer final : private Task::Listener {
 public:
  // `done` is called once, from a job of its own, and may destroy the replayer.
  Replayer(Services& services, Journal journal, std::function<void(ReplayReport)> done);

  void Start();
  void End(std::optional<Failure> failure);

 private:
  void OnLog(LogLine log, int line) override;
  void OnTurn(TurnReport report) override;
  void OnLost(TaskLoss loss) override;

  Services& services_;
  Journal journal_;
  std::function<void(ReplayReport)> done_;
  ReplayReport report_;
  std::optional<Pool::Ticket> ticket_;
  std::unique_ptr<Task> task_;
  Timer deadline_;
};

}  // namespace runsdk::internal
