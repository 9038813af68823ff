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

// Admits the batches of compiled scripts, and finds each its task. It lives on the loop.
class BatchScheduler {
 public:
  BatchScheduler(Services& services, Runner& runner) : services_(services), runner_(runner) {}

  // Without `shared`, each input is a run of its own from the start.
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
  // Jobs that are to look for empty tasks.
  int sweeps_ = 0;
};

}  // namespace runsdk::internal
