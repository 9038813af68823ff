#pragma once

// All that the host's side needs of Linux to start, watch and stop processes.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace runsdk::internal {

// A process, held by pidfd so that no signal can reach a stranger that took its number.
class Process {
 public:
  Process() = default;
  Process(pid_t pid, Descriptor pidfd) : pid_(pid), pidfd_(std::move(pidfd)) {}

  // Starts `arguments[0]` with no environment, default signal handling, and `socket` as both its
  // descriptor kWorkerSocket and its standard error. Throws std::system_error.
  static Process Spawn(const std::vector<std::string>& arguments, int socket);

  pid_t pid() const { return pid_; }
  // Readable once the process has ended.
  int descriptor() const { return pidfd_.get(); }

  void Signal(int signal) const;
  void Kill() const;
  // Only for a process from Spawn. Kills it if it has not ended within `patience_ms`.
  void Reap(int patience_ms) const;

  // Nothing once it is gone.
  std::optional<int64_t> CpuMicros() const;
  // Resident memory that no file backs, counting what it shares with its parent.
  std::optional<int64_t> AnonymousBytes() const;

 private:
  pid_t pid_ = 0;
  Descriptor pidfd_;
};

bool KernelHasSeccomp();

// The path of the file that holds this code.
std::string OwnBinaryPath();

}  // namespace runsdk::internal
