// A task whose CPU time or memory the host cannot read gets no script.

#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <filesystem>

#include "support/harness.h"
#include "support/without.h"

namespace runsdk::test {
namespace {

// The clock of another process has a negative number.
void WithoutOthersClocks() {
  std::array<sock_filter, 6> filter = {
      {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
       {BPF_JMP | BPF_JEQ | BPF_K, 0, 3, SYS_clock_gettime},
       {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, args)},
       {BPF_JMP | BPF_JSET | BPF_K, 0, 1, 0x80000000U},
       {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EINVAL},
       {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  AddFilter(filter);
}

constexpr int kCannotPrepare = 77;

// In a mount namespace of its own. Root would still see every process, so it becomes nobody.
void WithTasksHiddenInProc() {
  static constexpr uid_t kNobody = 65534;
  if (unshare(CLONE_NEWNS) != 0 ||
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("proc", "/proc", "proc", 0, "hidepid=invisible") != 0 || setgroups(0, nullptr) != 0 ||
      setgid(kNobody) != 0 || setuid(kNobody) != 0 || access(kCli, X_OK) != 0)
    _exit(kCannotPrepare);
}

class Meters : public testing::Test {
 protected:
  static Exit Doctor(void (*prepare)()) {
    return Execute({.arguments = {kCli, "doctor", "--json"}, .prepare = prepare});
  }

  static std::string Active(const Exit& doctor) {
    std::string names;
    for (const SandboxLayer& layer : Json(doctor.out).As<SandboxReport>().layers) {
      if (layer.active && layer.name.ends_with("meter")) names += layer.name + ";";
    }
    return names;
  }

  Exit RunScript(void (*prepare)()) const {
    std::filesystem::permissions(scratch.path(), std::filesystem::perms::all);
    return Execute({.arguments = {kCli, "run", "-", "--json", "--store", scratch.path()},
                    .input = "console.log('it ran')",
                    .prepare = prepare});
  }

  static void ExpectRefused(const Exit& run, const std::string& cause) {
    const Value error = Json(run.out)["error"];
    EXPECT_EQ(error["code"], code::kSandboxUnavailable);
    EXPECT_EQ(error["resumable"], true);
    EXPECT_TRUE(Contains(error["message"].As<std::string>(), cause));
    EXPECT_FALSE(Contains(run.out + run.err, "it ran"));
  }

  Scratch scratch;
};

TEST_F(Meters, AreShownByDoctor) { EXPECT_EQ(Active(Doctor(nullptr)), "CPU meter;memory meter;"); }

TEST_F(Meters, WithoutTheCpuClockNoScriptRuns) {
  EXPECT_EQ(Active(Doctor(WithoutOthersClocks)), "memory meter;");
  ExpectRefused(RunScript(WithoutOthersClocks), "CPU clock");
}

TEST_F(Meters, WithoutTheEntryInProcNoScriptRuns) {
  if (IsUnderGvisor()) GTEST_SKIP() << "gVisor ignores hidepid";
  const Exit doctor = Doctor(WithTasksHiddenInProc);
  if (doctor.status == kCannotPrepare) GTEST_SKIP() << "it takes root to mount /proc";
  EXPECT_EQ(Active(doctor), "CPU meter;");
  ExpectRefused(RunScript(WithTasksHiddenInProc), "hidepid");
}

}  // namespace
}  // namespace runsdk::test
