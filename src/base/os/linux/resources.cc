#include "base/os/resources.h"

#include <malloc.h>
#include <uv.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace runsdk::internal {
namespace {

// Reads a file whose lines each begin with a name and a number.
std::map<std::string, int64_t> ReadCounters(const std::filesystem::path& path) {
  std::map<std::string, int64_t> counters;
  std::ifstream file(path);
  std::string name;
  for (int64_t number = 0; file >> name >> number;) {
    counters[name] = number;
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return counters;
}

// The files that may limit this process's memory: those of its cgroup and of every cgroup above it.
// A container often sees its own cgroup at the top, and the folders below that do not exist.
std::vector<std::filesystem::path> MemoryLimitFiles(const std::filesystem::path& root) {
  std::vector<std::filesystem::path> files;
  std::ifstream cgroups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(cgroups, number, ':') &&
                                              std::getline(cgroups, controllers, ':') &&
                                              std::getline(cgroups, path);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",memory,") == std::string::npos) continue;
    const char* name = is_version_2 ? "memory.max" : "memory.limit_in_bytes";
    std::filesystem::path folder = root / "sys/fs/cgroup" / controllers;
    files.push_back(folder / name);
    for (const auto& step : std::filesystem::path(path).relative_path()) {
      folder /= step;
      files.push_back(folder / name);
    }
  }
  return files;
}

}  // namespace

int64_t CpuCount() { return uv_available_parallelism(); }

void ReturnFreedMemory() { malloc_trim(0); }

SystemMemory::SystemMemory(std::filesystem::path root)
    : root_(std::move(root)), limit_(ReadCounters(root_ / "proc/meminfo")["MemTotal:"] * 1024) {
  if (limit_ == 0) limit_ = static_cast<int64_t>(uv_get_total_memory());
  for (const std::filesystem::path& file : MemoryLimitFiles(root_)) {
    // The word "max" stands for no limit.
    int64_t limit = 0;
    if (!(std::ifstream(file) >> limit) || limit >= limit_) continue;
    limit_ = limit;
    cgroup_statistics_ = file.parent_path() / "memory.stat";
  }
}

int64_t SystemMemory::Available() const {
  auto machine = ReadCounters(root_ / "proc/meminfo");
  const int64_t available = machine.contains("MemAvailable:")
                                ? (machine["MemAvailable:"] + machine["SwapFree:"]) * 1024
                                : limit_;
  if (cgroup_statistics_.empty()) return available;
  auto cgroup = ReadCounters(cgroup_statistics_);
  const int64_t used = cgroup.contains("total_rss")
                           ? cgroup["total_rss"] + cgroup["total_shmem"]
                           : cgroup["anon"] + cgroup["shmem"] + cgroup["pagetables"];
  return std::min(available, limit_ - used);
}

int64_t SystemMemory::OomKills() const { return ReadCounters(root_ / "proc/vmstat")["oom_kill"]; }

}  // namespace runsdk::internal
