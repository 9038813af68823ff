#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "runtime/services.h"
#include "runtime/session/chain_replay.h"

namespace runsdk::internal {

// What the host keeps with a parked task.
struct Parked {
  std::shared_ptr<KeptJournal> journal{};
  // The secrets of the session's scripts that the task has run, except for a paused script's own.
  std::shared_ptr<const Scrubber> secrets{};
};

// The key under which a session's task waits for the script that follows `chain`. A task's memory
// limit cannot change, so a script with another limit needs another task.
std::string KeyAfter(const ScriptChainEnd& chain, const ResolvedLimits& limits);

// Gets a task for one run, and holds it. If the run follows earlier scripts of a session, the task
// has run those scripts: it was either parked after them, or has replayed them. Used only on the
// loop.
class TaskSource {
 public:
  // The argument is true if the task was parked under the key given to Acquire.
  using Ready = std::function<void(bool)>;
  using Lost = std::function<void(TaskLoss)>;

  // If `earlier` is empty, the runs that the run follows are read from the store when needed.
  TaskSource(Services& services, ScriptChain earlier)
      : services_(services), earlier_(std::move(earlier)) {}

  // Calls `ready` or `lost`, perhaps before it returns, unless Release comes first. Without a key,
  // it takes no parked task. If the source holds a task, that task is lost, and is replaced.
  void Acquire(const std::shared_ptr<const Header>& header, std::string key, Ready ready,
               Lost lost);
  // See Pool::Release. It also withdraws an Acquire that is under way.
  void Release(std::string key = "", KeptWithTask kept = {});

  Task* task() const { return task_.get(); }
  const ScriptChain& earlier() const { return earlier_; }
  // Null if the earlier scripts have no secrets.
  const std::shared_ptr<const Scrubber>& secrets() const { return secrets_; }

 private:
  void OnGranted(Pool::Grant grant);
  void Replay(ScriptChain chain);

  Services& services_;
  ScriptChain earlier_;
  std::shared_ptr<const Header> header_;
  Ready ready_;
  Lost lost_;
  bool is_own_key_ = false;
  std::optional<Pool::Ticket> ticket_;
  std::unique_ptr<Task> task_;
  // Exists while the chain is being read from the store.
  std::shared_ptr<bool> loading_;
  std::optional<ChainReplay> replay_;
  std::shared_ptr<const Scrubber> secrets_;
};

}  // namespace runsdk::internal
