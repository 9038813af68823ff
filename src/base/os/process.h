#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "base/os/descriptor.h"

namespace runsdk::internal {

// A process that the host meters and stops, but that is the child of another process. Only a parent
// can know that an id still belongs to its child, so the parent sends every signal.
//
// Any thread may call any method, also at the same time.
class Process {
 public:
  // `line` is a stream socket to the parent. The parent takes each byte on it for a signal to send,
  // and the end of the stream for SIGKILL. It hangs up after the process has ended, and before it
  // reaps it.
  // `reserved_bytes` is the address space that the process has inherited with nothing in it.
  Process(pid_t pid, Descriptor line, int64_t reserved_bytes)
      : pid_(pid), line_(std::move(line)), reserved_bytes_(reserved_bytes) {}

  pid_t pid() const { return pid_; }

  // These two return at once, and the signal follows.
  void Signal(int signal) const;
  void Kill() const;
  // Waits for the process or its parent to end, and gives false if neither has within
  // `patience_ms`.
  bool AwaitEnd(int patience_ms) const;

  // Makes the nice value of the process `steps` higher than ours.
  void BeNicer(int steps) const;

  // The two meters give nothing if they cannot be read, as when the process is gone.
  std::optional<int64_t> CpuMicros() const;
  // Counts page tables, and memory that no file backs, whether it is resident or swapped out. Where
  // the kernel does not report those, as under gVisor, it counts what is mapped beyond
  // `reserved_bytes`, or what is resident if that is more. What was inherited counts either way.
  std::optional<int64_t> MemoryBytes() const;

 private:
  // Where the memory meter reads. It stays open, so a later lack of descriptors stops no meter.
  struct StatusFile {
    std::mutex mutex;
    Descriptor file;
  };

  pid_t pid_;
  Descriptor line_;
  int64_t reserved_bytes_;
  std::unique_ptr<StatusFile> status_ = std::make_unique<StatusFile>();
};

}  // namespace runsdk::internal
