// What a task gains if its script escapes V8: nothing. See support/stand_in_sandbox.cc.

#include <unistd.h>

#include <filesystem>

#include "support/harness.h"

namespace runsdk::test {
namespace {

class TakenOverTask : public testing::Test {
 protected:
  TakenOverTask() {
    runtime.Add("act", {.execution = Execution::kFiber}, [this](Call& call, const Arguments&) {
      ++invoked;
      call.Sleep(std::chrono::seconds(30));
    });
  }

  // Afterwards, another run must work.
  Outcome Try(const std::string& misdeed, const Limits& limits = {}) {
    Outcome outcome = runtime.Run(misdeed, {.limits = limits}).get();
    EXPECT_TRUE(Completes(runtime.Run("nothing").get(), R"("allowed")"));
    return outcome;
  }

  std::atomic<int> invoked = 0;
  Runtime runtime{{.pool = {.worker_path = kStandInSandbox}}};
};

TEST_F(TakenOverTask, IsKilledForAnyForbiddenSystemCall) {
  for (const char* misdeed :
       {"open", "socket", "unix socket", "fork", "raw clone", "exec", "signal", "signal a thread",
        "trace", "write elsewhere", "shared memory", "stack memory"}) {
    EXPECT_TRUE(Fails(Try(misdeed), code::kWorkerLost, "forbidden system call")) << misdeed;
  }
}

TEST_F(TakenOverTask, CannotGetPastItsMemoryLimit) {
  const Limits limits{.wall_ms = 20'000, .memory_bytes = 32 << 20};
  EXPECT_TRUE(Completes(Try("raise memory limit", limits), R"("refused")"));
  EXPECT_TRUE(Completes(Try("hoard", limits), R"("refused")"));
  EXPECT_TRUE(Fails(Try("hoard in reserved space", limits), code::kMemoryLimit));
  for (const char* misdeed : {"hoard unseen", "hoard page tables"}) {
    const Outcome outcome = Try(misdeed, limits);
    // There the limit is on address space, so the kernel refuses these before the meter sees them.
    EXPECT_TRUE(IsUnderGvisor() ? Completes(outcome, R"("refused")")
                                : Fails(outcome, code::kMemoryLimit))
        << misdeed;
  }
}

TEST_F(TakenOverTask, IsDroppedForAnyBadFrame) {
  for (const char* misdeed :
       {"garbage", "wait for no call", "unasked place", "unknown function", "duplicate keys",
        "bad tag", "bad log", "two results", "result of an input", "forged code"}) {
    EXPECT_TRUE(Fails(Try(misdeed), code::kWorkerLost, "broke the protocol")) << misdeed;
  }
  EXPECT_TRUE(Fails(Try("half a frame"), code::kWorkerLost, "exited"));
  EXPECT_EQ(invoked, 0);
}

TEST_F(TakenOverTask, GainsNothingByTheNumbersOfCalls) {
  EXPECT_TRUE(Fails(Try("blame a call never made"), code::kScriptError, "mine"));
  EXPECT_TRUE(Fails(Try("pull from a call never made"), code::kWorkerLost, "no iterator has"));
  EXPECT_TRUE(Completes(Try("give up a call never made"), R"("allowed")"));
  EXPECT_TRUE(Fails(Try("answer its own call"), code::kWorkerLost, "broke the protocol"));
  EXPECT_EQ(invoked, 0);
}

TEST(TakenOverReplay, CannotSpendAnApprovalOnAnythingElse) {
  std::atomic<int> paid = 0;
  Runtime runtime({.keys = {TestKey()}, .pool = {.max_parked = 0, .worker_path = kStandInSandbox}});
  runtime.Add("pay", {.approval = kAlways}, [&](int amount) { paid += amount; });
  for (const char* lie : {"replay other arguments", "replay one more call", "replay a result"}) {
    const Outcome paused = runtime.Run(lie).get();
    ASSERT_EQ(paused.requests.size(), 1U);
    EXPECT_TRUE(Fails(runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(),
                      code::kReplayDiverged))
        << lie;
  }
  EXPECT_EQ(paid, 0);
}

TEST_F(TakenOverTask, CannotMakeCodeIfItIsHardened) {
  EXPECT_TRUE(Completes(Try("new code"), R"("allowed")"));
  Runtime hardened({.pool = {.worker_path = kStandInSandbox, .hardened = true}});
  EXPECT_TRUE(Fails(hardened.Run("new code").get(), code::kWorkerLost, "forbidden system call"));
}

TEST(Sandbox, RunsHotCodeAndTypeScriptWithoutAJit) {
  Runtime runtime({.pool = {.hardened = true}});
  EXPECT_EQ(runtime.InspectSandbox().get().layers.back().name, "no JIT");
  // The later ones come from a zygote that has been optimized.
  for (int i = 0; i < 115; ++i) {
    ASSERT_TRUE(Completes(runtime
                              .Run("let n: number = 0;\nfor (let i = 0; i < 5e4; i++) if "
                                   "(/7$/.test(`${i}`)) n++;\nreturn n")
                              .get(),
                          "5000"));
  }
  EXPECT_TRUE(Completes(
      runtime.Run("namespace A { export const b = new URL('http://a/b').pathname }\nA.b").get(),
      R"("/b")"));
}

TEST_F(TakenOverTask, CannotFloodOrStallItsHost) {
  EXPECT_TRUE(Fails(Try("huge frame"), code::kSizeLimit));
  // Under gVisor, the writes alone can take the default CPU time.
  EXPECT_TRUE(Fails(Try("flood logs", {.cpu_ms = 60'000}), code::kSizeLimit, "log_bytes"));
  EXPECT_TRUE(Fails(Try("flood calls"), code::kCallLimit));
  EXPECT_TRUE(Fails(Try("flood give-ups"), code::kWorkerLost, "too many"));
  EXPECT_TRUE(Fails(Try("keep silent", {.wall_ms = 100}), code::kTimeLimit));
  EXPECT_EQ(invoked, 0);
}

TEST_F(TakenOverTask, PaysForCpuThatItUsesBetweenTurns) {
  const Latch over;
  runtime.Add("a", {.effect = Effect::kRead}, [over] { over.Wait(); });
  EXPECT_TRUE(Fails(Try("spin while idle", {.cpu_ms = 100}), code::kCpuLimit));
  over.Open();
}

TEST(Sandbox, MakesTasksTheFirstVictimsOfAnOomButNotTheirZygote) {
  const auto score = [](pid_t pid) {
    return ReadFile("/proc/" + std::to_string(pid) + "/oom_score_adj");
  };
  const std::string own = score(getpid());
  Runtime runtime({.pool = {.standby_tasks = 2}});
  WaitUntil([&] { return runtime.Stats().get().tasks_standby == 2; });
  ASSERT_EQ(Tasks().size(), 2U);
  for (const pid_t task : Tasks()) EXPECT_EQ(score(task), "1000\n");
  EXPECT_EQ(score(Zygotes().at(0)), own);
  EXPECT_EQ(score(getpid()), own);
}

// The kernel's word, not the task's own.
TEST(Sandbox, HoldsARealTaskBeforeItHasAScript) {
  const SandboxReport report = Runtime().InspectSandbox().get();
  const Runtime runtime({.pool = {.standby_tasks = 1}});
  WaitUntil([] { return Tasks().size() == 1; });
  WaitUntil([] { return ProcNumber(Tasks().at(0), "status", "Seccomp:") == 2; });
  const pid_t task = Tasks().at(0);
  const std::string proc = "/proc/" + std::to_string(task);
  // gVisor has no such line. There, no program can gain privileges.
  EXPECT_EQ(ProcNumber(task, "status", "NoNewPrivs:"), IsUnderGvisor() ? -1 : 1);
  EXPECT_TRUE(Contains(ReadFile(proc + "/status"), "CapPrm:\t0000000000000000"));
  EXPECT_EQ(ProcNumber(task, "limits", "Max open files"), 0);
  EXPECT_EQ(ProcNumber(task, "limits", "Max core file size"), 0);
  EXPECT_EQ(report.layers.at(0).name, "seccomp");
  EXPECT_TRUE(report.layers.at(0).active);

  // A task is not dumpable, so only root may see the rest.
  if (geteuid() != 0) return;
  EXPECT_EQ(ReadFile(proc + "/environ"), "");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(proc + "/fd"), {}), 1);
  for (const SandboxLayer& layer : report.layers) {
    const auto is_own = [&](const std::string& kind) {
      return std::filesystem::read_symlink(proc + "/ns/" + kind) !=
             std::filesystem::read_symlink("/proc/self/ns/" + kind);
    };
    const std::map<std::string, bool> found = {
        {"user namespace", is_own("user")},
        {"network namespace", is_own("net")},
        {"mount namespace", std::filesystem::is_empty(proc + "/root")}};
    EXPECT_TRUE(!found.contains(layer.name) || found.at(layer.name) == layer.active) << layer.name;
  }
}

}  // namespace
}  // namespace runsdk::test
