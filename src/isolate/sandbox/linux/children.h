#pragma once

#include <sys/types.h>

#include <functional>
#include <unordered_map>

#include "base/os/descriptor.h"

namespace runsdk::internal {

// The tasks that a zygote has not reaped, and whose ids are therefore still theirs. It sends them
// the signals that the host asks for; base/os/process.h has the host's end of that.
class Children {
 public:
  // Throws std::system_error.
  Children();
  // Kills the tasks, and waits for them.
  ~Children();
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;

  // Gives false, with errno set, if it cannot watch `line`. It has then killed the task.
  bool Add(pid_t task, Descriptor line);

  // It is readable while PassSignals has work to do.
  int descriptor() const { return lines_watched_.get(); }
  void PassSignals();
  // Interrupts `work` often to pass signals, since a task that waits for its kill goes on growing.
  // `work` must not use this object, or fork.
  void PassSignalsDuring(const std::function<void()>& work) noexcept;

  // Gives the id and the wait status of each task that has ended to `ended`.
  void Reap(const std::function<void(pid_t, int)>& ended);

 private:
  void Kill(pid_t task);

  Descriptor lines_watched_;
  std::unordered_map<pid_t, Descriptor> lines_;
};

}  // namespace runsdk::internal
