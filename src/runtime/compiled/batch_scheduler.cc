#include "runtime/compiled/batch_scheduler.h"

#include <utility>

namespace runsdk::internal {

void Lanes::Add(const std::shared_ptr<Batch>& batch, bool shared) {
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
  // While a batch is there, so is its runtime.
  const auto sweep = [this, key, alive = std::weak_ptr(batch)] {
    if (alive.expired()) return;
    if (const auto lane = lanes_.find(key); lane != lanes_.end()) lane->second.Sweep();
  };
  place->on_stop.emplace(batch->setting().stop,
                         [mailbox = services_.loop.mailbox(), sweep] { mailbox->Post(sweep); });
  LaneOf(*batch, key).Add(batch, inputs);
}

Lane& Lanes::LaneOf(const Batch& batch, const std::string& key) {
  if (const auto found = lanes_.find(key); found != lanes_.end()) return found->second;
  const auto emptied = [this, key] {
    ++sweeps_;
    services_.loop.Post([this, key] {
      --sweeps_;
      const auto lane = lanes_.find(key);
      if (lane != lanes_.end() && lane->second.empty()) lanes_.erase(lane);
    });
  };
  return lanes_
      .try_emplace(key, services_, batch.SharedHeader(), batch.reuses() ? key : "", emptied)
      .first->second;
}

void Lanes::Close() {
  Failure closed = Closed();
  closed.resumable = false;
  for (const Admitted& admitted : batches_) admitted.batch->Halt(closed);
  for (auto& [key, lane] : lanes_) lane.Sweep();
}

}  // namespace runsdk::internal
