#include "runtime/compiled/batch_scheduler.h"

namespace runsdk::internal {

void BatchScheduler::Add(const std::shared_ptr<Batch>& batch, bool shared) {
  const PoolOptions& pool = services_.options.pool;
  if (std::ssize(batches_) >= int64_t{pool.max_running} + pool.max_queued)
    batch->Halt(runner_.Overloaded("").error);
  const auto place = batches_.emplace(batches_.end());
  place->batch = batch;
  const std::vector<size_t> inputs = batch->Begin([this, place] { batches_.erase(place); });
  if (inputs.empty()) return;
  if (!shared || batch->halt()) {
    for (const size_t input : inputs) batch->HandOver(input);
    return;
  }

  const std::string key = batch->SharingKey();
  // The runtime outlives its batches, so `this` is valid as long as the batch is alive.
  const auto sweep = [this, key, alive = std::weak_ptr(batch)] {
    if (alive.expired()) return;
    if (const auto task = tasks_.find(key); task != tasks_.end()) task->second.Sweep();
  };
  place->on_stop.emplace(batch->setting().stop,
                         [mailbox = services_.loop.mailbox(), sweep] { mailbox->Post(sweep); });
  TaskOf(*batch, key).Add(batch, inputs);
}

BatchTask& BatchScheduler::TaskOf(const Batch& batch, const std::string& key) {
  if (const auto found = tasks_.find(key); found != tasks_.end()) return found->second;
  const auto emptied = [this, key] {
    ++sweeps_;
    services_.loop.Post([this, key] {
      --sweeps_;
      const auto task = tasks_.find(key);
      if (task != tasks_.end() && task->second.empty()) tasks_.erase(task);
    });
  };
  return tasks_
      .try_emplace(key, services_, batch.SharedHeader(), batch.reuses() ? key : "", emptied)
      .first->second;
}

void BatchScheduler::Close() {
  Failure closed = Closed();
  closed.resumable = false;
  for (const Admitted& admitted : batches_) admitted.batch->Halt(closed);
  for (auto& [key, task] : tasks_) task.Sweep();
}

}  // namespace runsdk::internal
