#pragma once

// All that the host's side needs of Linux to start, watch and stop processes.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/os/descriptor.h"

namespace runsdk::internal {

// A process, held by pidfd so that no signal can reach a stranger that took its number.
class Process {
 public:
  Process() = default;
  Process(pid_t pid, Descriptor pidfd) : pid_(pid), pidfd_(std::move(pidfd)) {}

  struct Launch {
    // The first is the path of the program.
    std::vector<std::string> arguments{};
    // As in "NAME=value".
    std::vector<std::string> environment{};
    std::string directory{};
    // Ours that it gets as its 0, 1, 2 and so on, with -1 for /dev/null. It gets no others.
    std::vector<int> descriptors{};
  };

  // It has default signal handling and a session of its own, so no terminal: Ctrl-C is for the
  // application to handle. Throws std::system_error.
  static Process Spawn(const Launch& launch);

  pid_t pid() const { return pid_; }
  // Readable once the process has ended.
  int descriptor() const { return pidfd_.get(); }

  void Signal(int signal) const;
  void Kill() const;
  // Gives false if it has not ended by then.
  bool AwaitEnd(int patience_ms) const;
  // Only for a process from Spawn. Also reaches what it started.
  void SignalGroup(int signal) const;
  // Only for a process from Spawn. Kills it if it has not ended within `patience_ms`.
  void Reap(int patience_ms) const;

  // Than this process is.
  void BeNicer(int steps) const;

  // These two give nothing if they cannot be read, as when the process is gone.

  std::optional<int64_t> CpuMicros() const;
  // Its page tables, and its memory that no file backs, resident or swapped out. That counts what
  // it shares with its parent.
  std::optional<int64_t> MemoryBytes() const;

 private:
  pid_t pid_ = 0;
  Descriptor pidfd_;
  // Its status in /proc. It stays open, so that a later lack of descriptors stops no meter.
  mutable Descriptor status_;
};

bool KernelHasSeccomp();

// The path of the file that holds this code.
std::string OwnBinaryPath();

}  // namespace runsdk::internal
