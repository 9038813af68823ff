#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "runtime/services.h"
#include "runtime/setup.h"
#include "runtime/task_source.h"

namespace runsdk::internal {

// Implements Runtime::Replay and DryRun. It sends a new task all of a run's deliveries, after those
// of the scripts that the run follows in its session, and compares what the script does with the
// journal. If the setting has functions, it then checks the arguments of the open calls. It invokes
// nothing and holds no lease, so it changes nothing. Used only on the loop.
class Replayer final : private Task::Listener {
 public:
  // `done` is called once, from a separate job on the loop, and may destroy the replayer.
  Replayer(Services& services, Held held, AttemptOptions setting,
           std::function<void(ReplayReport)> done);

  void Start();
  void End(std::optional<Failure> failure);

 private:
  void OnLog(LogLine log, int line) override;
  void OnTurn(TurnReport report) override;
  void OnLost(TaskLoss loss) override;
  void CheckOpenCalls();
  void OnChecked(uint32_t call, const std::variant<Value, Failure>& checked);

  Services& services_;
  Journal journal_;
  AttemptOptions options_;
  // How many checks are outstanding. They hold a weak pointer to it, since they may outlive the
  // replayer.
  std::shared_ptr<size_t> unchecked_ = std::make_shared<size_t>(0);
  std::function<void(ReplayReport)> done_;
  ReplayReport report_;
  TaskSource source_;
  Timer deadline_;
  Timer restart_;
};

}  // namespace runsdk::internal
