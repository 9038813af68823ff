#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "support/harness.h"

namespace runsdk::test {
namespace {

void KillAndWait(pid_t pid) {
  Signal(pid, SIGKILL);
  WaitUntil([&] { return !IsAlive(pid); });
}

TEST(Pool, AKilledTaskEndsItsOwnAttemptAndTheRunGoesOn) {
  const Tools tools;
  Runtime runtime(
      {.functions = tools.functions, .keys = {TestKey()}, .pool = {.standby_tasks = 0}});
  std::array<Latch, 2> waiting;
  const Latch over;
  runtime.Add("wait", {.effect = Effect::kRead}, [&](size_t run) {
    waiting.at(run).Open();
    over.Wait();
  });
  auto victim = runtime.Run("const n = await tools.count(); await wait(0); return n");
  waiting[0].Wait();
  const pid_t task = Tasks().at(0);
  auto neighbour = runtime.Run("await wait(1); return 'unharmed'");
  waiting[1].Wait();

  KillAndWait(task);
  const Outcome lost = victim.get();
  EXPECT_TRUE(Fails(lost, code::kWorkerLost, "signal 9"));
  EXPECT_TRUE(lost.error.resumable);
  over.Open();
  EXPECT_TRUE(Completes(neighbour.get(), R"("unharmed")"));
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(lost)).get(), "1"));
  EXPECT_EQ(*tools.counted, 1);
}

TEST(Pool, AWriteInFlightIsKeptWhenItsTaskIsKilled) {
  Runtime runtime({.keys = {TestKey()}, .pool = {.standby_tasks = 0}});
  std::atomic<int> writes = 0;
  runtime.Add("write", [&] {
    if (++writes == 1) KillAndWait(Tasks().at(0));
    return 7;
  });
  const Outcome lost = runtime.Run("return await write()").get();
  EXPECT_TRUE(Fails(lost, code::kWorkerLost));
  EXPECT_EQ(Statuses(lost), "succeeded");
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(lost)).get(), "7"));
  EXPECT_EQ(writes, 1);
}

TEST(Pool, ADeadZygoteIsReplaced) {
  Runtime runtime;
  for (int round = 0; round < 5; ++round) {
    const Latch spinning;
    auto running = runtime.Run("console.log(); for (;;) {}", {.on_event = OpenOnLog(spinning)});
    spinning.Wait();
    const std::vector<pid_t> tasks = Tasks();
    KillAndWait(Zygotes().at(0));
    EXPECT_TRUE(Fails(running.get(), code::kWorkerLost, "zygote"));
    EXPECT_TRUE(Completes(runtime.Run("return 1").get(), "1"));
    WaitUntil([&] { return std::ranges::none_of(tasks, IsAlive); });
  }
}

TEST(Pool, AStandbyOrParkedTaskThatDiedCostsNoRun) {
  Runtime runtime({.functions = Tools().functions, .keys = {TestKey()}});
  const Outcome paused = runtime.Run("return tools.gate(1)").get();
  WaitUntil([] { return Tasks().size() == 3; });
  std::ranges::for_each(Tasks(), KillAndWait);
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(), "1"));
}

TEST(Pool, AZygoteIsReplacedAfterItsShareOfTasks) {
  Runtime runtime({.pool = {.tasks_per_zygote = 4}});
  runtime.Run("").get();
  const pid_t first = Zygotes().at(0);
  WaitUntil([&] {
    EXPECT_TRUE(Completes(runtime.Run("return 1").get(), "1"));
    return !IsAlive(first);
  });
}

TEST(Pool, ParksWithinItsBounds) {
  const auto parked_after = [](PoolOptions pool, const std::string& setup, size_t expected) {
    pool.standby_tasks = 0;
    Runtime runtime({.functions = Tools().functions, .keys = {TestKey()}, .pool = pool});
    std::vector<Outcome> paused;
    paused.reserve(4);
    for (int i = 0; i < 4; ++i)
      paused.push_back(runtime.Run(setup + "; await tools.gate(0); return keep.length > 0").get());
    WaitUntil([&] { return Tasks().size() == expected; });
    for (const Outcome& one : paused)
      EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(one), ApproveAll(one)).get(), "true"));
  };
  parked_after({}, "const keep = [1]", 4);
  parked_after({.max_parked = 2}, "const keep = [1]", 2);
  parked_after({.max_parked_bytes = 50 << 20}, "const keep = new Uint8Array(30 << 20).fill(1)", 1);
  parked_after({.park_ms = 20}, "const keep = [1]", 0);
}

TEST(Pool, ALongSleepHoldsNoTask) {
  const TestClock clock;
  Runtime runtime({.keys = {TestKey()},
                   .pool = {.standby_tasks = 0, .park_ms = 3'600'000},
                   .clock = clock.function()});
  const Outcome paused = runtime.Run("await sleep(3 * 864e5); return 1").get();
  EXPECT_EQ(paused.wake_at, clock.now() + std::chrono::days(3));
  WaitUntil([] { return Tasks().empty(); });
  clock.Advance(std::chrono::days(3));
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused)).get(), "1"));
}

TEST(Pool, AParkedTaskIsClaimedOnce) {
  Runtime runtime({.keys = {TestKey()}, .pool = {.standby_tasks = 0}});
  std::vector<pid_t> serving;
  runtime.Add("gate", {.approval = kAlways}, [&] { serving = Tasks(); });
  const Outcome paused = runtime.Run("await gate(); return 1").get();
  const std::vector<pid_t> parked = Tasks();

  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(), "1"));
  EXPECT_EQ(serving, parked);
  WaitUntil([] { return Tasks().empty(); });
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(), "1"));
  EXPECT_NE(serving, parked);
}

TEST(Pool, RunsQueueAndThenAreRefused) {
  Runtime runtime({.pool = {.standby_tasks = 0, .max_running = 2, .max_queued = 2}});
  std::atomic<int> started = 0;
  const Latch over;
  runtime.Add("wait", [&] {
    ++started;
    over.Wait();
  });
  std::stop_source stop;
  std::vector<std::future<Outcome>> runs;
  runs.reserve(3);
  for (int i = 0; i < 3; ++i) runs.push_back(runtime.Run("await wait(); return 1"));
  auto cancelled = runtime.Run("await wait()", {.stop = stop.get_token()});
  EXPECT_TRUE(Fails(runtime.Run("return 1").get(), code::kOverloaded, "max_queued is 2"));

  WaitUntil([&] { return started == 2; });
  stop.request_stop();
  EXPECT_TRUE(Fails(cancelled.get(), code::kCancelled));
  EXPECT_EQ(Tasks().size(), 2U);
  over.Open();
  for (auto& run : runs) EXPECT_TRUE(Completes(run.get(), "1"));
  EXPECT_EQ(started, 3);
}

TEST(Pool, AScopeThatFloodsOrSpinsStarvesNoOther) {
  const int places = 2 * static_cast<int>(std::thread::hardware_concurrency());
  const Scratch scratch;
  Runtime runtime({.store = scratch / "runs.db", .pool = {.max_running = places, .max_queued = 4}});
  runtime.Add("gate", {.approval = kAlways}, [] { return 2; });
  const Outcome paused = runtime.Run("return gate()", {.scope = "ada"}).get();
  std::stop_source stop;
  std::vector<std::future<Outcome>> flood(static_cast<size_t>(places) + 4);
  for (auto& run : flood)
    run = runtime.Run("for (;;);", {.scope = "eve", .stop = stop.get_token()});
  EXPECT_TRUE(Fails(runtime.Run("return 1", {.scope = "eve"}).get(), code::kOverloaded));
  const auto is_nice = [](pid_t task) {
    return getpriority(PRIO_PROCESS, static_cast<id_t>(task)) > getpriority(PRIO_PROCESS, 0);
  };
  WaitUntil([&] { return std::ranges::count_if(Tasks(), is_nice) == places; });
  EXPECT_TRUE(Completes(runtime.Run("return 1", {.scope = "ada"}).get(), "1"));
  auto working = runtime.Work({.poll_ms = 20, .stop = stop.get_token()});
  runtime.Decide(ApproveAll(paused), {.scope = "ada"}).get();
  WaitUntil([&] {
    return runtime.Get(paused.run_id, {.scope = "ada"}).get().status == Status::kCompleted;
  });
  EXPECT_EQ(runtime.Stats().get().queued, 4);
  stop.request_stop();
  working.get();
  for (auto& run : flood) EXPECT_TRUE(Fails(run.get(), code::kCancelled));
}

TEST(Pool, ScopesTakeTurns) {
  Runtime runtime({.pool = {.max_running = 1}});
  const Latch queued;
  std::string order;
  runtime.Add("note", [&](Call& call) {
    queued.Wait();
    order += call.scope();
  });
  std::vector<std::future<Outcome>> runs;
  // The run of `z` holds the only place until all the others are in line.
  for (const char scope : std::string("zaaaabbc"))
    runs.push_back(runtime.Run("await note()", {.scope = {scope}}));
  WaitUntil([&] { return runtime.Stats().get().queued == 7; });
  queued.Open();
  for (auto& run : runs) run.wait();
  EXPECT_EQ(order, "zabcabaa");
}

// A zygote rehearses scripts of its own between its forks.
TEST(Pool, ARunIsTheSameInAYoungZygoteAndInAnOptimizedOne) {
  const std::string source =
      R"(const seen = [Object.keys(globalThis), RegExp.lastMatch, Math.random(), Date.now()];
    const { defineProperty } = Object; let defined = 0;
    Object.defineProperty = (...args) => (defined++, defineProperty(...args));
    console.count(); seen.push(new URL("http://a/b").href, await new Response("c").text(), (1e3).toLocaleString());
    seen.push(defined, RegExp.lastMatch);
return tools.gate(seen))";
  // With no task standing by, the first has no time to warm up.
  RuntimeOptions options{.functions = Tools().functions,
                         .keys = {TestKey()},
                         .pool = {.standby_tasks = 0, .max_parked = 0}};
  const Outcome young = Runtime(options).Run(source).get();
  options.pool.standby_tasks = 2;
  Runtime optimized(options);
  const std::string holding =
      "const all = []; for (let i = 0; i < 80; i++) all.push(new Array(2 ** 13).fill(i));\nreturn "
      "1";
  for (int i = 0; i < 135; ++i)
    ASSERT_TRUE(
        Completes(optimized.Run(holding, {.limits = {.memory_bytes = 16 << 20}}).get(), "1"))
        << i;
  const Outcome resumed = optimized.Resume(CheckpointOf(young), ApproveAll(young)).get();
  EXPECT_TRUE(Completes(resumed, std::string(young.requests.at(0).args[0].text())));
  EXPECT_EQ(LogText(optimized.Run(source).get()), LogText(young));
  EXPECT_TRUE(Fails(
      optimized
          .Run(
              "const all = []; for (let i = 0; i < 300; i++) all.push(new Array(2 ** 17).fill(i));",
              {.limits = {.memory_bytes = 32 << 20}})
          .get(),
      code::kMemoryLimit));
  EXPECT_TRUE(Completes(
      optimized
          .Run("return new Array(2 ** 19).fill(1).length", {.limits = {.memory_bytes = 32 << 20}})
          .get(),
      "524288"));
}

TEST(Assist, DoesTheWorkOfTheLoopAndHandsItBack) {
  Runtime runtime({.functions = Tools().functions});
  const auto run = [&](const std::string& source, std::chrono::microseconds patience) {
    const Latch ended;
    std::thread::id where;
    runtime.Assist(
        [&] {
          runtime.Run(source, {}, [&, ended](Result<Outcome> outcome) {
            EXPECT_TRUE(Completes(outcome.value(), "1"));
            where = std::this_thread::get_id();
            ended.Open();
          });
        },
        [&] { return ended.is_open(); }, patience);
    ended.Wait();
    return where == std::this_thread::get_id();
  };
  WaitUntil([&] { return run("return tools.echo(1)", std::chrono::seconds(5)); });
  EXPECT_FALSE(run("await sleep(30); return 1", std::chrono::milliseconds(10)));
}

TEST(Assist, LeavesTheLoopWorkingWhateverItsCallerDoes) {
  Runtime runtime;
  const auto wait = [&] { runtime.Run("return 1").get(); };
  const auto give_up = []() -> bool { throw std::runtime_error("enough"); };
  EXPECT_THROW(runtime.Assist(wait, [] { return true; }, {}), Error);
  WaitUntil([&] {
    try {
      runtime.Assist([] {}, give_up, {});
      return false;
    } catch (const std::runtime_error&) {
      return true;
    }
  });
  EXPECT_TRUE(Completes(runtime.Run("return 1").get(), "1"));
}

TEST(Pool, NoScriptRunsUnderAnUnknownGuestProfile) {
  for (const char* name : {"", "frozen", "constructor"}) {
    Runtime runtime({.pool = {.guest_profile = name}});
    EXPECT_TRUE(Fails(runtime.Run("return 1").get(), code::kInvalidOption, "no guest profile"));
  }
}

TEST(Pool, ABrokenSandboxProgramIsReportedInItsOwnWords) {
  const Scratch scratch;
  const std::string worker = scratch.Write(
      "worker", "#!/bin/sh\necho x >> " + scratch / "starts" + "\necho 'libv8 is missing' >&2\n");
  EXPECT_TRUE(Throws([&] { Runtime({.pool = {.worker_path = scratch / "none"}}); },
                     code::kSandboxUnavailable, "No such file"));
  chmod(worker.c_str(), 0700);
  Runtime runtime({.pool = {.standby_tasks = 0, .worker_path = worker}});
  EXPECT_TRUE(Fails(runtime.Run("return 1").get(), code::kWorkerLost, "libv8 is missing"));
  runtime.Close();
  EXPECT_EQ(ReadFile(scratch / "starts"), "x\nx\nx\n");
}

TEST(Pool, TasksDieWithTheApplication) {
  const Scratch scratch;
  Child application(
      {.arguments = {kCli, "run", "-", "--store", scratch / "runs.db", "--limit", "cpu_ms=60000"},
       .input = "console.log('spinning'); for (;;) {}"});
  application.WaitForOutput("spinning");
  const pid_t zygote = Zygotes(application.pid()).at(0);
  const pid_t task = Tasks(application.pid()).at(0);
  Signal(application.pid(), SIGKILL);
  WaitUntil([&] { return !IsAlive(task) && !IsAlive(zygote); });
}

TEST(Pool, OutlivesTheThreadThatMadeIt) {
  std::optional<Runtime> runtime;
  std::thread([&] { runtime.emplace().Run("").get(); }).join();
  const std::vector<pid_t> zygotes = Zygotes();
  EXPECT_TRUE(Completes(runtime.value().Run("return 1").get(), "1"));
  EXPECT_EQ(Zygotes(), zygotes);
}

}  // namespace
}  // namespace runsdk::test
