#include "base/os/linux/proc_status.h"

#include <gtest/gtest.h>

namespace runsdk::internal {
namespace {

TEST(ProcStatus, CountsAnonymousMemorySwapAndPageTables) {
  EXPECT_EQ(MemoryBytesIn("Name:\tt\nPid:\t7\nVmSize:\t 9000 kB\nVmRSS:\t 800 kB\n"
                          "RssAnon:\t 100 kB\nVmPTE:\t 20 kB\nVmSwap:\t 3 kB\n",
                          1024),
            123 * 1024);
}

TEST(ProcStatus, WithoutRssAnonCountsWhatIsMappedOrResident) {
  const char* status = "Name:\tt\nPid:\t7\nVmSize:\t9000 kB\nVmRSS:\t800 kB\nVmData:\t50 kB\n";
  EXPECT_EQ(MemoryBytesIn(status, int64_t{8000} * 1024), 1000 * 1024);
  EXPECT_EQ(MemoryBytesIn(status, int64_t{8500} * 1024), 800 * 1024);
}

TEST(ProcStatus, TellsAnEndingProcessFromAnUnreadableOne) {
  EXPECT_EQ(MemoryBytesIn("Name:\tt\nPid:\t7\n", 1024), 0);
  EXPECT_EQ(MemoryBytesIn("", 1024), std::nullopt);
}

}  // namespace
}  // namespace runsdk::internal
