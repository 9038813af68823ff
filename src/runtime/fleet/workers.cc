#include "runtime/fleet/workers.h"

#include <utility>

namespace runsdk::internal {

void CheckWorkOptions(const WorkOptions& options) {
  CheckRange("concurrency", options.concurrency, 0);
  CheckRange("handler_timeout_ms", options.handler_timeout_ms, 1);
  CheckRange("poll_ms", options.poll_ms, 1);
  if (options.prepare && options.resume)
    throw Error(code::kInvalidOption, "a worker takes either `prepare` or `resume`");
}

void Workers::Add(Worker::Job job) {
  if (!job.once && !handle_) {
    handle_ = std::make_shared<Workers*>(this);
    const auto look = [handle = std::weak_ptr(handle_)] {
      if (const auto self = handle.lock()) (*self)->ForEach(&Worker::Look);
    };
    // A failure to listen is ignored, because the workers also poll.
    services_.UseStore<std::monostate>(
        "",
        [mailbox = services_.loop.mailbox(), look](Stored& stored) {
          stored.vault.store().Listen([mailbox, look] { mailbox->Post(look); });
          return std::monostate();
        },
        [](const auto&) {});
  }
  const auto place = workers_.emplace(workers_.end());
  job.done = [this, place, done = std::move(job.done)](Result<WorkReport> report) {
    workers_.erase(place);
    done(std::move(report));
  };
  const auto worker = *place = std::make_shared<Worker>(services_, runner_, std::move(job));
  worker->Start();
}

void Workers::ForEach(void (Worker::*action)()) {
  for (const auto& worker : std::list(workers_)) (*worker.*action)();
}

}  // namespace runsdk::internal
