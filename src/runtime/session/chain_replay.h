#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "checkpoint/journal.h"
#include "isolate/task.h"

namespace runsdk::internal {

// Brings a new task to where a session's earlier scripts left their task, by replaying them one
// after another. It invokes nothing. Used only on the loop.
class ChainReplay final : private Task::Listener {
 public:
  // `done` is called at most once, with the reason if the replay failed. It may release the task,
  // but must not destroy the replay.
  using Done = std::function<void(std::optional<TaskLoss>)>;

  // The task's memory is limited as `next`, the header of the run that is to follow, says.
  ChainReplay(Loop& loop, Task& task, ScriptChain chain, const Header& next, Done done);
  // Call it before releasing the task, unless `done` has been called.
  void Stop();

  // The secrets of the scripts that have been replayed.
  const std::shared_ptr<Scrubber>& secrets() const { return secrets_; }

 private:
  const Ledger& ledger() const { return chain_[script_]->ledger(); }
  void StartScript();
  void OnLog(LogLine log, int line) override;
  void OnTurn(TurnReport report) override;
  void OnLost(TaskLoss loss) override;
  void End(std::optional<TaskLoss> loss);

  Task& task_;
  ScriptChain chain_;
  Done done_;
  Timer deadline_;
  size_t script_ = 0;
  size_t turn_ = 0;
  std::shared_ptr<Scrubber> secrets_ = std::make_shared<Scrubber>();
};

// The failure of a run whose session cannot be brought back.
Failure SessionLost(const std::string& reason);

}  // namespace runsdk::internal
