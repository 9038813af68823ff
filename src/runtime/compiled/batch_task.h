#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/compiled/batch.h"

namespace runsdk::internal {

// One task that takes input after input of a compiled script, without waiting for the host between
// them. Nothing that it does has an effect, so whatever is more than a quick computation is simply
// given up here and handed over to an ordinary run, which has the last word. It lives on the loop.
class BatchTask final : private Task::Listener {
 public:
  // With a key, the task is parked under it while there is no input. `emptied` is called each time
  // that the last input leaves, and must not destroy the task before it returns.
  BatchTask(Services& services, Header header, std::string parking_key,
            std::function<void()> emptied);

  void Add(const std::shared_ptr<Batch>& batch, const std::vector<size_t>& inputs);
  // Fails the inputs of batches that were halted.
  void Sweep();
  bool empty() const { return items_.empty(); }

 private:
  struct Item {
    std::shared_ptr<Batch> batch;
    size_t input;
    // As it was last sent.
    size_t bytes = 0;
  };

  void OnLog(LogLine log, int line) override;
  void OnTurn(TurnReport report) override;
  void OnLost(TaskLoss loss) override;

  void Advance();
  void OnGrant(Pool::Grant grant);
  void Send();
  Item TakeFirst();
  void DropTask(const std::string& parking_key = "");
  void GiveUp();
  int64_t cpu_allowance_us() const;

  Services& services_;
  Header header_;
  std::string parking_key_;
  std::function<void()> emptied_;
  std::deque<Item> items_;
  // The task has been sent this many of them.
  size_t sent_ = 0;
  size_t sent_bytes_ = 0;
  // It doubles while no input ends here, so that a script that always calls wastes few tasks.
  size_t to_give_up_ = 1;
  std::optional<Pool::Ticket> ticket_;
  bool acquiring_ = false;
  std::unique_ptr<Task> task_;
  Timer wall_limit_;
  // Of the first item.
  std::vector<LogLine> logs_;
  int64_t log_bytes_ = 0;
};

}  // namespace runsdk::internal
