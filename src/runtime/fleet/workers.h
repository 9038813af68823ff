#pragma once

#include <list>
#include <memory>

#include "runtime/fleet/worker.h"

namespace runsdk::internal {

// The workers of one runtime. Use it only on the loop.
class Workers {
 public:
  Workers(Services& services, Runner& runner) : services_(services), runner_(runner) {}

  void Add(Worker::Job job);
  // These call Worker::Stop and Worker::Abandon on every worker.
  void Stop() { ForEach(&Worker::Stop); }
  void Close() { ForEach(&Worker::Abandon); }
  void Wake() { ForEach(&Worker::Wake); }
  void Report(Activity& activity) const {
    for (const auto& worker : workers_) worker->Report(activity);
  }

  bool idle() const { return workers_.empty(); }

 private:
  void ForEach(void (Worker::*action)());

  Services& services_;
  Runner& runner_;
  std::list<std::shared_ptr<Worker>> workers_;
  // The store's listener may outlive this object, so it holds a weak pointer to this handle.
  std::shared_ptr<Workers*> handle_;
};

// Throws INVALID_OPTION.
void CheckWorkOptions(const WorkOptions& options);

}  // namespace runsdk::internal
