#pragma once

// How much CPU and memory this process may use: that of its container, or else of the machine.

#include <cstdint>
#include <filesystem>

#include "runsdk/export.h"

namespace runsdk::internal {

// How many CPUs this process can keep busy. It is at least 1.
int64_t CpuCount();

// Has the allocator give the system the memory that this process has freed, and from now on each
// large block as it is freed. That makes large blocks slower to get, so it is for when memory is
// short.
RUNSDK_EXPORT void ReturnFreedMemory();

// Reads the memory that this process shares with its tasks. Any thread may use it.
class SystemMemory {
 public:
  // `root` is the folder that holds the kernel's file systems.
  explicit SystemMemory(std::filesystem::path root = "/");

  // The lowest limit among this process's cgroups, or the machine's memory if that is less.
  int64_t limit() const { return limit_; }
  // How much more can be used before the kernel kills a process. Cached files count as available.
  int64_t Available() const;
  // How many processes the kernel has killed for lack of memory since it started.
  int64_t OomKills() const;

 private:
  std::filesystem::path root_;
  int64_t limit_;
  // The statistics of the cgroup that sets the limit. Empty if the machine sets it.
  std::filesystem::path cgroup_statistics_;
};

}  // namespace runsdk::internal
