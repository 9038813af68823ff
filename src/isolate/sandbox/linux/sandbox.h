#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <vector>

#include "base/os/descriptor.h"
#include "isolate/sandbox/profile.h"

namespace runsdk::internal {

// What a task cannot do. docs/security.md describes the layers.
class Sandbox {
 public:
  // Locks in the zygote, which must have one thread and need no more files. Its tasks inherit these
  // layers, which would cost a millisecond each time. Throws std::runtime_error.
  explicit Sandbox(const Profile& profile);

  // Must follow whatever changes the memory of the zygote.
  void Measure();

  // Adds the layers of a task, in a fresh fork that holds only its socket. Gives the Layer bits of
  // all that are in place. Exits if a required one is not.
  uint32_t Enter() const;

  // Lets a task's data grow by this much beyond the zygote's. It can never be raised again.
  void LimitMemory(int64_t bytes) const;

  // The resource limit that bounds a task's memory on this kernel.
  int memory_resource() const { return memory_resource_; }
  // What the host's memory meter reads for the zygote, and so for a fresh task.
  int64_t metered_bytes() const { return metered_bytes_; }
  // The zygote's address space that holds neither code nor data. V8 reserves hundreds of MiB.
  int64_t reserved_bytes() const { return reserved_bytes_; }
  // No descriptor had a higher number when the zygote was locked in.
  int highest_descriptor() const { return highest_descriptor_; }

 private:
  Profile profile_;
  // Opened while there are still files.
  Descriptor status_;
  int memory_resource_;
  std::vector<sock_filter> filter_;
  uint32_t layers_ = 0;
  int highest_descriptor_ = 0;
  // How much of `memory_resource_` the zygote uses.
  int64_t limited_bytes_ = 0;
  int64_t metered_bytes_ = 0;
  int64_t reserved_bytes_ = 0;
};

}  // namespace runsdk::internal
