#pragma once

#include <poll.h>
#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

#include "base/os/descriptor.h"

namespace runsdk::internal {

// A program that the host has started. The application may reap any child, after which another
// process can be given its id. No signal is sent to an id that has stopped being this child's.
class ChildProcess {
 public:
  struct Launch {
    // The first argument is the path of the program.
    std::vector<std::string> arguments{};
    // As in "NAME=value".
    std::vector<std::string> environment{};
    std::string directory{};
    // Our descriptors that become the child's 0, 1, 2 and so on, with -1 for /dev/null. The child
    // gets no others.
    std::vector<int> descriptors{};
  };

  // Starts a child with default signal handling and a session of its own. It has no terminal, so
  // Ctrl-C reaches only the application. Throws std::system_error.
  static ChildProcess Spawn(const Launch& launch);

  void Kill() const;
  // Signals the child, and the processes that it started.
  void SignalGroup(int signal) const;
  // Waits until the child ends, `patience_ms` pass (never, if it is -1), or one of `others` is
  // ready as for poll(2). Gives whether the child has ended.
  bool AwaitEnd(int patience_ms, std::span<pollfd> others = {}) const;
  // Waits for the child, and kills it if it has not ended within `patience_ms`. Gives the signal
  // that ended it, or 0.
  int Reap(int patience_ms) const;

 private:
  // Whether the child has not been reaped, so that `pid_` is still its id.
  bool HasItsId() const;
  bool IsRunning() const;

  pid_t pid_ = 0;
  // Each of these refers to the child itself, whoever has its id. The child's status file is used
  // where the kernel has no pidfd.
  Descriptor pidfd_;
  Descriptor status_;
};

}  // namespace runsdk::internal
