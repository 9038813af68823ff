#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/compiled/batch.h"

namespace runsdk::internal {

// Streams the inputs of a compiled script to one task, without waiting for each result. One turn of
// the task takes a slice: as many inputs as use a small part of one input's limits together. It
// starts no call, so nothing that it does has an effect. Any input that needs more than a quick
// computation is therefore abandoned here and started again as an ordinary run. Used only on the
// loop.
class BatchTask final : private Task::Listener {
 public:
  // If `parking_key` is not empty, the task is parked under it while there is no input, if the last
  // batch wants that. `emptied` is called whenever the last input leaves, and must not destroy this
  // object synchronously.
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
  };
  struct Slice {
    size_t count = 0;
    size_t bytes = 0;
  };

  void OnLog(LogLine log, int line) override;
  void OnTurn(TurnReport report) override;
  void OnLost(TaskLoss loss) override;

  void Advance();
  void OnGrant(Pool::Grant grant);
  void Send();
  Delivery NextSlice(Millis now);
  void Measure(const TurnReport& report);
  void FinishFirst(InputResult result, std::span<LogLine> logs, double cpu_ms);
  Item TakeFirst();
  void DropTask(const std::string& parking_key = "");
  void RetrySlice();
  void GiveUp();
  int64_t cpu_allowance_us() const;

  Services& services_;
  Header header_;
  std::string parking_key_;
  bool parks_ = false;
  std::function<void()> emptied_;
  std::deque<Item> items_;
  // How many of `items_`, from the front, have been sent to the task, and their total size.
  size_t sent_ = 0;
  size_t sent_bytes_ = 0;
  // The slices that the task has yet to answer.
  std::deque<Slice> slices_;
  // The number of inputs in the latest turns and their load, where 1 is what a slice should have.
  // Both fade with each turn.
  double recent_inputs_ = 0;
  double recent_load_ = 0;
  // How many of `items_`, from the front, were in a slice that broke a limit. Each of them gets a
  // turn of its own, to find out whether it was the cause.
  size_t suspects_ = 0;
  // How many inputs the next GiveUp hands over. It doubles until an input finishes here, so that a
  // script that always makes calls wastes few tasks.
  size_t to_give_up_ = 1;
  std::optional<Pool::Ticket> ticket_;
  bool acquiring_ = false;
  std::unique_ptr<Task> task_;
  Timer wall_limit_;
  // The logs of the first slice, which is the one running.
  std::vector<LogLine> logs_;
  int64_t log_bytes_ = 0;
};

}  // namespace runsdk::internal
