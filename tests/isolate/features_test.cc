// What happens on a system that refuses a feature of Linux: the runtime does without it, or names
// it.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <filesystem>
#include <thread>

#include "support/harness.h"
#include "support/without.h"

namespace runsdk::test {
namespace {

void WithoutNoNewPrivs() { Intercept(SYS_prctl, 0, PR_SET_NO_NEW_PRIVS, EPERM); }

void WithoutParentDeathSignal() { Intercept(SYS_prctl, 0, PR_SET_PDEATHSIG, EPERM); }

// The refusals last as long as the thread.
void OnThreadWith(void (*refusals)(), const std::function<void()>& check) {
  std::thread([&] {
    refusals();
    EXPECT_NO_THROW(check());
  }).join();
}

void CheckLimitsHold() {
  Runtime runtime({.limits = {.memory_bytes = 64 << 20}});
  EXPECT_TRUE(runtime.InspectSandbox().get().layers.at(0).active);
  EXPECT_TRUE(
      Fails(runtime.Run("for (;;) {}", {.limits = {.cpu_ms = 100}}).get(), code::kCpuLimit));
  // No page of it is touched, so only the kernel's limit can refuse it.
  EXPECT_TRUE(Fails(runtime.Run("new ArrayBuffer(3e8).byteLength").get(), code::kMemoryLimit));
  EXPECT_TRUE(Completes(runtime.Run("new Uint8Array(3e7).fill(1).length").get(), "30000000"));
  // Only the two on standby are left, so the one that was spinning has been killed.
  WaitUntil([] { return Tasks().size() == 2; });
  runtime.Close();
  EXPECT_TRUE(ChildrenOf(getpid()).empty());
}

TEST(Features, ThoseThatAreNeededAndRefusedAreNamedAtOnce) {
  const std::map<std::string, void (*)()> refusals = {
      {"PR_SET_NO_NEW_PRIVS (Operation not permitted)", WithoutNoNewPrivs},
      {"PR_SET_PDEATHSIG (Operation not permitted)", WithoutParentDeathSignal},
      {"seccomp (Function not implemented)", Without<SYS_seccomp>},
      {"capset", Without<SYS_capset>},
      {"signalfd", Without<SYS_signalfd4>},
      {"prlimit", [] { Intercept(SYS_prlimit64, 1, RLIMIT_DATA, EPERM); }}};
  for (const auto& [name, refuse] : refusals) {
    OnThreadWith(refuse, [&] {
      EXPECT_TRUE(Throws([] { Runtime(); }, code::kSandboxUnavailable, "refuses " + name));
    });
    const Exit doctor = Execute({.arguments = {kCli, "doctor"}, .prepare = refuse});
    EXPECT_EQ(doctor.status, 1);
    EXPECT_TRUE(Contains(doctor.err, "refuses " + name));
    EXPECT_TRUE(Contains(doctor.err, code::kSandboxUnavailable));
  }
}

TEST(Features, AllThatAreRefusedAreNamedTogether) {
  const Exit doctor = Execute({.arguments = {kCli, "doctor"}, .prepare = [] {
                                 WithoutNoNewPrivs();
                                 WithoutParentDeathSignal();
                               }});
  EXPECT_TRUE(Contains(doctor.err, "PR_SET_NO_NEW_PRIVS"));
  EXPECT_TRUE(Contains(doctor.err, "PR_SET_PDEATHSIG"));
}

TEST(Features, TryingThemLeavesTheApplicationAsItWas) {
  const auto state = [] {
    return std::vector<int64_t>{
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0), prctl(PR_GET_SECCOMP, 0, 0, 0, 0),
        Contains(ReadFile("/proc/self/status"), "CapEff:\t0000000000000000") ? 0 : 1};
  };
  const std::vector<int64_t> before = state();
  const Runtime runtime;
  EXPECT_EQ(state(), before);
}

TEST(Features, LimitsHoldWithoutPidfdAndCloseRange) {
  OnThreadWith(WithoutRecentCalls, CheckLimitsHold);
}

TEST(Features, LimitsHoldWhereTheDataLimitIsIgnored) {
  OnThreadWith([] { Intercept(SYS_prlimit64, 1, RLIMIT_DATA, 0); }, CheckLimitsHold);
}

TEST(Features, NoScriptRunsWhereNoLimitBoundsMemory) {
  OnThreadWith(
      [] {
        Intercept(SYS_prlimit64, 1, RLIMIT_DATA, 0);
        Intercept(SYS_prlimit64, 1, RLIMIT_AS, 0);
      },
      [] {
        EXPECT_TRUE(Fails(Runtime().Run("return 1").get(), code::kSandboxUnavailable, "RLIMIT_AS"));
      });
}

TEST(Features, SeccompIsUsedWhereItAnswersNoQuestions) {
  static constexpr uint32_t kGetActionAvailable = 2;
  OnThreadWith([] { Intercept(SYS_seccomp, 0, kGetActionAvailable, EINVAL); },
               [] {
                 Runtime runtime({.pool = {.worker_path = kStandInSandbox}});
                 EXPECT_TRUE(Fails(runtime.Run("open").get(), code::kWorkerLost, "forbidden"));
               });
}

TEST(Features, ATaskHoldsOnlyItsSocketWithoutCloseRange) {
  if (geteuid() != 0) GTEST_SKIP() << "only root may list the descriptors of a task";
  OnThreadWith(WithoutRecentCalls, [] {
    const Runtime runtime({.pool = {.standby_tasks = 8}});
    WaitUntil([] { return Tasks().size() == 8; });
    for (const pid_t task : Tasks()) {
      const std::string folder = "/proc/" + std::to_string(task) + "/fd";
      WaitUntil(
          [&] { return std::distance(std::filesystem::directory_iterator(folder), {}) == 1; });
    }
  });
}

TEST(Features, AStoreNamesTheLocksThatItLacks) {
  OnThreadWith([] { Intercept(SYS_fcntl, 1, F_OFD_GETLK, EINVAL); },
               [] {
                 const Scratch scratch;
                 EXPECT_TRUE(Throws([&] { Runtime({.store = scratch / "runs.db"}).Run("").get(); },
                                    code::kInvalidStore, "open file description locks"));
               });
}

}  // namespace
}  // namespace runsdk::test
