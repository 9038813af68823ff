// A zygote, with the test in the place of its host.

#include <sys/socket.h>

#include <cstring>

#include "base/os/child_process.h"
#include "base/os/process.h"
#include "base/os/streams.h"
#include "isolate/protocol.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

using internal::ZygoteMessage;

class Zygote : public testing::Test {
 protected:
  // A shell plays the application, and starts the zygote.
  Zygote() {
    std::tie(socket, far_end) = internal::NewSocketPair(SOCK_SEQPACKET);
    application = internal::ChildProcess::Spawn(
        {.arguments = {"/bin/sh", "-c", R"("$0" "$1$$" & wait)", kStandInSandbox,
                       std::string(internal::kApplicationFlag)},
         .descriptors = {-1, -1, -1, far_end.get()}});
    EXPECT_EQ(Receive().type, ZygoteMessage::Type::kHello);
    zygote = Tasks().at(0);
  }
  ~Zygote() override {
    shutdown(socket.get(), SHUT_RDWR);
    application.Reap(30'000);
  }

  ZygoteMessage Receive() {
    ZygoteMessage message;
    internal::ReceivePacket(socket.get(), {reinterpret_cast<char*>(&message), sizeof message},
                            received);
    return message;
  }

  void AskForFork() const {
    const ZygoteMessage request{.type = ZygoteMessage::Type::kFork};
    internal::SendSome(socket.get(), {reinterpret_cast<const char*>(&request), sizeof request});
  }

  // The task's socket stays open, so the task does not end by itself.
  internal::Process Fork() {
    AskForFork();
    const ZygoteMessage forked = Receive();
    return {static_cast<pid_t>(forked.pid), std::move(received.at(received.size() - 1)), 0};
  }

  internal::Descriptor socket;
  internal::Descriptor far_end;
  std::vector<internal::Descriptor> received;
  internal::ChildProcess application;
  pid_t zygote = 0;
};

TEST_F(Zygote, SignalsOnlyTheTaskThatItIsAskedTo) {
  const internal::Process first = Fork();
  const internal::Process second = Fork();
  first.Signal(SIGTERM);
  const ZygoteMessage exit = Receive();
  EXPECT_EQ(exit.pid, first.pid());
  EXPECT_EQ(WTERMSIG(exit.number), SIGTERM);
  EXPECT_TRUE(first.AwaitEnd(0));
  EXPECT_EQ(first.MemoryBytes(), std::nullopt);
  first.Kill();
  const internal::Process third = Fork();
  EXPECT_FALSE(second.AwaitEnd(0));
  EXPECT_FALSE(third.AwaitEnd(0));
}

TEST_F(Zygote, KillsATaskWhileItsHostReadsNothing) {
  const internal::Process task = Fork();
  WaitUntil([&] {
    const std::string filler(1000, 'x');
    for (int i = 0; i < 1000; ++i) {
      if (send(far_end.get(), filler.data(), filler.size(), MSG_DONTWAIT) < 0) break;
    }
    return send(far_end.get(), filler.data(), sizeof(ZygoteMessage), MSG_DONTWAIT) < 0;
  });
  AskForFork();
  WaitUntil([&] { return ChildrenOf(zygote).size() == 2; });
  task.Kill();
  WaitUntil([&] { return !IsAlive(task.pid()); });
}

// As when a fork of the application outlives it.
TEST_F(Zygote, EndsWithTheApplicationThoughItsSocketStaysOpen) {
  const internal::Process task = Fork();
  application.Kill();
  WaitUntil([&] { return !IsAlive(zygote) && !IsAlive(task.pid()); });
}

}  // namespace
}  // namespace runsdk::test
