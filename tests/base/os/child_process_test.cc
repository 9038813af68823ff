#include "base/os/child_process.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "base/os/streams.h"
#include "support/harness.h"
#include "support/without.h"

namespace runsdk::test {
namespace {

using internal::ChildProcess;
using internal::Descriptor;

void WithAndWithoutPidfd(const std::function<void()>& check) {
  check();
  std::thread([&] {
    SCOPED_TRACE("without pidfd and close_range");
    WithoutRecentCalls();
    EXPECT_NO_THROW(check());
  }).join();
}

ChildProcess StartShell(const std::string& script, int output = -1) {
  return ChildProcess::Spawn({.arguments = {"/bin/sh", "-c", script},
                              .environment = {"PATH=/usr/bin:/bin"},
                              .descriptors = {-1, output, -1}});
}

std::string ReadToEnd(const Descriptor& pipe) {
  std::string text;
  internal::ReadAll(pipe.get(), 1000, text);
  return text;
}

// As fork, but the child gets this id. It takes privileges.
pid_t ForkWithId(pid_t id) {
  static constexpr long kClone3 = 435;
  const struct {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls, ids,
        id_count;
  } how{0, 0, 0, 0, SIGCHLD, 0, 0, 0, reinterpret_cast<uint64_t>(&id), 1};
  return static_cast<pid_t>(syscall(kClone3, &how, sizeof how));
}

TEST(ChildProcess, GetsOnlyTheDescriptorsThatItIsGiven) {
  WithAndWithoutPidfd([] {
    auto [output, input] = internal::NewPipe();
    const Descriptor inheritable(fcntl(input.get(), F_DUPFD, 200));
    const std::string script = "for n in 1 " + std::to_string(inheritable.get()) +
                               "; do test -e /proc/self/fd/$n && echo $n; done";
    StartShell(script, input.get()).Reap(30'000);
    std::array<char, 16> said{};
    ASSERT_GT(read(output.get(), said.data(), said.size() - 1), 0);
    EXPECT_STREQ(said.data(), "1\n");
  });
}

TEST(ChildProcess, IsKilledWhenPatienceEnds) {
  WithAndWithoutPidfd([] {
    const ChildProcess child = StartShell("exec sleep 60");
    EXPECT_FALSE(child.AwaitEnd(5));
    EXPECT_EQ(child.Reap(5), SIGKILL);
    EXPECT_TRUE(ChildrenOf(getpid()).empty());
  });
}

TEST(ChildProcess, IsSeenToEndWhileItsOwnChildHoldsItsOutput) {
  WithAndWithoutPidfd([] {
    auto [output, input] = internal::NewPipe();
    const ChildProcess child = StartShell("(sleep 30; echo survived) &", input.get());
    input = {};
    std::array<pollfd, 1> others{{{.fd = output.get(), .events = POLLIN, .revents = 0}}};
    EXPECT_TRUE(child.AwaitEnd(-1, others));
    EXPECT_EQ(others[0].revents, 0);
    child.SignalGroup(SIGKILL);
    EXPECT_EQ(ReadToEnd(output), "");
    EXPECT_EQ(child.Reap(0), 0);
  });
}

TEST(ChildProcess, AWaitEndsWhenAnotherDescriptorIsReady) {
  WithAndWithoutPidfd([] {
    const auto [output, input] = internal::NewPipe();
    const ChildProcess child = StartShell("echo; exec sleep 60", input.get());
    std::array<pollfd, 1> others{{{.fd = output.get(), .events = POLLIN, .revents = 0}}};
    EXPECT_FALSE(child.AwaitEnd(-1, others));
    EXPECT_EQ(others[0].revents, POLLIN);
    child.Reap(0);
  });
}

TEST(ChildProcess, LeavesAloneAProcessThatHasBeenGivenItsId) {
  WithAndWithoutPidfd([] {
    const ChildProcess child = StartShell("exec sleep 60");
    const pid_t id = ChildrenOf(getpid()).at(0);
    Signal(id, SIGKILL);
    ASSERT_EQ(waitpid(id, nullptr, 0), id);

    auto [release, hold] = internal::NewPipe();
    const pid_t heir = ForkWithId(id);
    if (heir < 0) GTEST_SKIP() << "this process may not choose the id of a child";
    if (heir == 0) {
      char ignored = 0;
      syscall(SYS_close, hold.get());
      syscall(SYS_exit_group, syscall(SYS_read, release.get(), &ignored, 1));
    }
    ASSERT_EQ(setpgid(heir, heir), 0);
    child.Kill();
    child.SignalGroup(SIGKILL);
    EXPECT_TRUE(child.AwaitEnd(0));
    EXPECT_EQ(child.Reap(0), 0);
    hold = {};
    int status = -1;
    EXPECT_EQ(waitpid(heir, &status, 0), heir);
    EXPECT_EQ(status, 0);
  });
}

}  // namespace
}  // namespace runsdk::test
