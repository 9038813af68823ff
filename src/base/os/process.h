#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/os/descriptor.h"

namespace runsdk::internal {

// A process that the host starts, meters and stops. It is held by a descriptor (on Linux, a pidfd),
// so no signal can reach another process that has since been given its id.
class Process {
 public:
  Process() = default;
  Process(pid_t pid, Descriptor handle) : pid_(pid), handle_(std::move(handle)) {}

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
  static Process Spawn(const Launch& launch);

  pid_t pid() const { return pid_; }
  // A descriptor that is readable once the process has ended.
  int descriptor() const { return handle_.get(); }

  void Signal(int signal) const;
  void Kill() const;
  // Waits for the process to end, and gives false if it has not within `patience_ms`.
  bool AwaitEnd(int patience_ms) const;
  // Signals a process from Spawn, and the processes that it started.
  void SignalGroup(int signal) const;
  // Waits for a process from Spawn, and kills it if it has not ended within `patience_ms`. Gives
  // the signal that ended it, or 0.
  int Reap(int patience_ms) const;

  // Makes the nice value of the process `steps` higher than ours.
  void BeNicer(int steps) const;

  // The two meters give nothing if they cannot be read, as when the process is gone.
  std::optional<int64_t> CpuMicros() const;
  // Counts page tables, and memory that no file backs, whether it is resident or swapped out. Pages
  // that the process shares with its parent count too.
  std::optional<int64_t> MemoryBytes() const;

 private:
  pid_t pid_ = 0;
  Descriptor handle_;
  // Where the memory meter reads. It stays open, so a later lack of descriptors stops no meter.
  mutable Descriptor status_;
};

}  // namespace runsdk::internal
