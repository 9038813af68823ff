#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "runtime/compiled/batch_task.h"

namespace runsdk::internal {

// Admits the batches of compiled scripts, and assigns each to a BatchTask. Used only on the loop.
class BatchScheduler {
 public:
  BatchScheduler(Services& services, Runner& runner) : services_(services), runner_(runner) {}

  // If `shared` is false, each input becomes an ordinary run at once.
  void Add(const std::shared_ptr<Batch>& batch, bool shared);

  void Close();
  bool idle() const { return batches_.empty() && tasks_.empty() && sweeps_ == 0; }

 private:
  struct Admitted {
    std::shared_ptr<Batch> batch;
    std::optional<std::stop_callback<std::function<void()>>> on_stop;
  };

  BatchTask& TaskOf(const Batch& batch, const std::string& key);

  Services& services_;
  Runner& runner_;
  std::list<Admitted> batches_;
  std::map<std::string, BatchTask> tasks_;
  // How many posted jobs have yet to remove an empty BatchTask.
  int sweeps_ = 0;
};

}  // namespace runsdk::internal
