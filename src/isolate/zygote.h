#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/os/child_process.h"
#include "base/os/descriptor.h"
#include "base/os/loop.h"
#include "base/os/process.h"
#include "isolate/protocol.h"

namespace runsdk::internal {

// The host's end of one zygote. It must outlive its tasks.
class Zygote {
 public:
  // None of these may destroy the zygote.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnForked(Zygote& zygote, Descriptor socket, Process process,
                          int64_t inherited_bytes) = 0;
    // The system has no room for another process just now: `error` is EAGAIN or ENOMEM. The zygote
    // stays usable, and a later fork may work.
    virtual void OnForkRefused(int error) = 0;
    // A fork failed for another reason, or the zygote died.
    virtual void OnZygoteFailed(const std::string& reason) = 0;
    // The zygote died because the system refuses it a part of the sandbox, as it would another.
    virtual void OnSandboxRefused(const std::string& reason) = 0;
    virtual void OnZygoteChanged() = 0;
  };

  // The wait status of a task, or nothing if it went with its zygote.
  using ExitHandler = std::function<void(std::optional<int>)>;

  // Throws std::system_error, with EAGAIN or ENOMEM if the system has no room for another process.
  Zygote(Loop& loop, const std::vector<std::string>& command, Listener& listener);
  // Waits until the process and its tasks are gone.
  ~Zygote();
  Zygote(const Zygote&) = delete;
  Zygote& operator=(const Zygote&) = delete;

  void Fork();
  // Asks it to exit, without waiting.
  void Retire();

  void Adopt(pid_t task, ExitHandler on_exit) { tasks_[task] = std::move(on_exit); }
  void Forget(pid_t task) { tasks_.erase(task); }

  bool ready() const { return !engine_.empty(); }
  bool usable() const { return !retired_ && !dead_; }
  bool dead() const { return dead_; }
  bool unused() const { return tasks_.empty() && forks_owed_ == 0; }
  int forks_owed() const { return forks_owed_; }
  int64_t forks_asked() const { return forks_asked_; }
  const std::string& engine() const { return engine_; }

 private:
  bool Receive();
  void Handle(const ZygoteMessage& message, std::vector<Descriptor> descriptors);
  void Die(const std::string& reason);

  Listener& listener_;
  Descriptor socket_;
  ChildProcess process_;
  std::optional<Watcher> watcher_;
  Timer patience_;
  std::unordered_map<pid_t, ExitHandler> tasks_;
  std::string engine_;
  std::string diagnostics_;
  int64_t forks_asked_ = 0;
  int forks_owed_ = 0;
  bool was_reset_ = false;
  bool refused_ = false;
  bool retired_ = false;
  bool dead_ = false;
};

}  // namespace runsdk::internal
