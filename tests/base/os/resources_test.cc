#include "base/os/resources.h"

#include <map>

#include "support/harness.h"

namespace runsdk::test {
namespace {

// Gives the limit and the available memory, in MiB, of a machine with 8 GiB of which 3 are free.
std::pair<int64_t, int64_t> MemoryWith(const std::map<std::string, std::string>& files) {
  const Scratch root;
  root.Write(
      "proc/meminfo",
      "MemTotal:  8388608 kB\nMemFree: 1 kB\nMemAvailable:  3145728 kB\nHugePages_Total: 0\n");
  for (const auto& [name, text] : files) root.Write(name, text);
  const internal::SystemMemory memory(root.path());
  return {memory.limit() >> 20, memory.Available() >> 20};
}

TEST(SystemMemory, IsTheMachinesWithoutALowerLimit) {
  const std::pair<int64_t, int64_t> machine(8192, 3072);
  EXPECT_EQ(MemoryWith({}), machine);
  EXPECT_EQ(MemoryWith({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "max\n"}}),
            machine);
  EXPECT_EQ(MemoryWith({{"proc/self/cgroup", "4:memory:/\n"},
                        {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"}}),
            machine);
}

TEST(SystemMemory, IsThatOfTheTightestCgroupWithoutItsCachedFiles) {
  const std::pair<int64_t, int64_t> pod(512, 400);
  EXPECT_EQ(MemoryWith({{"proc/self/cgroup", "0::/pods/one/app\n"},
                        {"sys/fs/cgroup/pods/memory.max", "4294967296\n"},
                        {"sys/fs/cgroup/pods/one/memory.max", "536870912\n"},
                        {"sys/fs/cgroup/pods/one/memory.stat",
                         "anon 104857600\nfile 314572800\nshmem 12582912\n"},
                        {"sys/fs/cgroup/pods/one/app/memory.max", "max\n"}}),
            pod);
  // Docker shows the container's own cgroup at the top, and its path as the machine knows it.
  EXPECT_EQ(
      MemoryWith({{"proc/self/cgroup", "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n0::/\n"},
                  {"sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n"},
                  {"sys/fs/cgroup/memory/memory.stat",
                   "rss 1\ntotal_cache 314572800\ntotal_rss 117440512\n"}}),
      pod);
}

}  // namespace
}  // namespace runsdk::test
