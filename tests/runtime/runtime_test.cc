#include <poll.h>
#include <unistd.h>

#include <thread>

#include "support/harness.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

TEST(Runtime, AnOutcomeHasOneShape) {
  Runtime runtime({.functions = Tools().functions});
  Outcome outcome =
      runtime.Run("console.warn('w'); await tools.echo(1);\nawait tools.fail('x')").get();
  EXPECT_GT(outcome.usage.cpu_ms, 0);
  EXPECT_GT(outcome.usage.journal_bytes, 0);
  outcome.usage.cpu_ms = 0.5;
  outcome.usage.journal_bytes = 1;
  outcome.run_id = "r";
  const std::string message = "tools.fail failed in the host; the application has the details";
  EXPECT_EQ(outcome.ToValue(), Json(R"({"status":"failed","runId":"r",
    "error":{"code":"HOST_ERROR","message":")" +
                                    message + R"(","line":2,"column":13,"stack":"Error: )" +
                                    message + R"(\n    at script:2:13","resumable":false},
    "logs":[{"level":"warn","text":"w"}],
    "calls":[{"index":0,"function":"tools.echo","status":"succeeded","effect":"read","args":[1],"line":1},
             {"index":1,"function":"tools.fail","status":"failed","effect":"write","args":["x"],"line":2,"error":{"code":"HOST_ERROR","message":")" +
                                    message + R"("}}],
    "usage":{"cpuMs":0.5,"calls":2,"logBytes":17,"journalBytes":1,"pauses":0}})"));
}

TEST(Runtime, TellsOfEventsAsTheyHappen) {
  Runtime runtime({.functions = Tools().functions, .keys = {TestKey()}});
  std::string seen;
  const auto watch = [&](const Event& event) {
    if (event.kind == Event::Kind::kLog) seen += event.log.text + ";";
    if (event.kind == Event::Kind::kCall)
      seen += event.call.function + " " + std::string(NameOf(event.call.status)) + ";";
    if (event.kind == Event::Kind::kRequest) seen += event.request.reason + ";";
    throw std::runtime_error("an observer's fault");
  };
  const Outcome paused =
      runtime.Run("console.log('a'); await tools.echo(1); await tools.gate(2)", {.on_event = watch})
          .get();
  EXPECT_EQ(std::exchange(seen, ""),
            "a;tools.echo running;tools.echo succeeded;tools.gate needs approval;");
  runtime.Resume(CheckpointOf(paused), {paused.requests.at(0).Deny("a")}, {.on_event = watch})
      .get();
  EXPECT_EQ(seen, "tools.gate denied;");
}

TEST(Runtime, CancellingStopsAScriptAndStartsNothing) {
  const Tools tools;
  Runtime runtime({.functions = tools.functions});
  std::stop_source stop;
  const RunOptions options{.on_event = [&](const Event&) { stop.request_stop(); },
                           .stop = stop.get_token()};
  EXPECT_TRUE(Fails(runtime.Run("tools.count(); console.log(); for (;;) {}", options).get(),
                    code::kCancelled));
  EXPECT_TRUE(Fails(runtime.Run("await tools.count()", options).get(), code::kCancelled));
  EXPECT_EQ(*tools.counted, 0);
}

TEST(Runtime, AWriteThatOutlastsItsGraceIsUnknown) {
  const Latch over;
  Runtime runtime({.grace_ms = 20});
  std::stop_source stop;
  runtime.Add("stubborn", [&] {
    stop.request_stop();
    over.Wait();
  });
  const Outcome outcome = runtime.Run("await stubborn()", {.stop = stop.get_token()}).get();
  EXPECT_TRUE(Fails(outcome, code::kCancelled));
  EXPECT_EQ(Statuses(outcome), "unknown");
  over.Open();
}

TEST(Runtime, AThrowLetsARunningWriteFinishUndisturbed) {
  Runtime runtime({.functions = Tools().functions, .grace_ms = 0});
  runtime.Add("write", {.execution = Execution::kFiber}, [](Call& call) { call.Sleep(100ms); });
  const Outcome outcome =
      runtime.Run("await Promise.all([write(), tools.slow(6e4, 0), tools.fail('x')])").get();
  EXPECT_TRUE(Fails(outcome, code::kHostError));
  EXPECT_EQ(Statuses(outcome), "succeeded withdrawn failed");
}

TEST(Runtime, ClosingEndsAttemptsResumably) {
  const Scratch scratch;
  for (const std::string& store : {std::string(), scratch / "runs.db"}) {
    const Tools tools;
    const RuntimeOptions options{.functions = tools.functions,
                                 .store = store,
                                 .keys = {TestKey()},
                                 .pool = {.max_running = 1}};
    const Latch writing;
    Runtime runtime(options);
    runtime.Add("write", [&](Call& call) {
      writing.Open();
      call.Sleep(1h);
    });
    auto running = runtime.Run("return [await tools.count(), await write()]");
    writing.Wait();
    auto queued = runtime.Run("return 'waited'");
    runtime.Close();
    EXPECT_TRUE(Throws([&] { runtime.Run("").get(); }, code::kRuntimeClosed));
    const Outcome closed = running.get();
    EXPECT_TRUE(Fails(closed, code::kRuntimeClosed));
    EXPECT_EQ(Statuses(closed), "succeeded unknown");

    Runtime next(options);
    next.Add("write", [] { return "written"; });
    EXPECT_TRUE(Completes(next.Resume(CheckpointOf(queued.get())).get(), R"("waited")"));
    const Outcome paused = next.Resume(CheckpointOf(closed)).get();
    EXPECT_TRUE(
        Completes(next.Resume(CheckpointOf(paused), {paused.requests.at(0).Retry("a")}).get(),
                  R"([1,"written"])"));
  }
}

TEST(Runtime, ClosingLeavesNoProcessThreadOrDescriptor) {
  const Scratch scratch;
  const auto use = [&](int round) {
    Runtime runtime({.functions = Tools().functions, .store = scratch / "runs.db"});
    if (round % 2 == 1) return runtime.Close();
    const Latch sleeping;
    runtime.Run("await tools.count(); await tools.gate(1)").get();
    auto running =
        runtime.Run("tools.slow(6e4, 0); await tools.echo(1); console.log(); for (;;) {}",
                    {.on_event = OpenOnLog(sleeping)});
    sleeping.Wait();
    const std::vector<pid_t> tasks = Tasks();
    runtime.Close();
    EXPECT_TRUE(Fails(running.get(), code::kRuntimeClosed));
    EXPECT_TRUE(std::ranges::none_of(tasks, IsAlive));
  };
  // libuv keeps one pipe for the whole process.
  use(0);
  const size_t descriptors = CountOwn("fd");
  for (int round = 0; round < 6; ++round) use(round);
  EXPECT_EQ(CountOwn("fd"), descriptors);
  EXPECT_TRUE(ChildrenOf(getpid()).empty());
#ifdef __SANITIZE_THREAD__
  static constexpr size_t kThreads = 2;
#else
  static constexpr size_t kThreads = 1;
#endif
  WaitUntil([] { return CountOwn("task") == kThreads; });
}

TEST(Runtime, InstallsNoSignalHandler) {
  const auto handled = [] {
    const std::string status = ReadFile("/proc/self/status");
    // The C library keeps 32 and 33 for its threads.
    return std::stoull(status.substr(status.find("SigCgt:") + 7), nullptr, 16) &
           ~(uint64_t{3} << 31);
  };
  const uint64_t before = handled();
  Runtime runtime({.functions = Tools().functions});
  runtime.Run("await tools.count()").get();
  EXPECT_EQ(handled(), before);
}

TEST(Runtime, RefusesToWaitForItself) {
  Runtime runtime;
  runtime.Add("nested", [&] { return runtime.Run("return 1").get().value; });
  runtime.Add("onLoop", {.execution = Execution::kFiber},
              [&] { return bool(Throws([&] { runtime.Run(""); }, code::kWouldDeadlock)); });
  runtime.Add("close",
              [&] { return bool(Throws([&] { runtime.Close(); }, code::kWouldDeadlock)); });
  EXPECT_TRUE(Completes(runtime.Run("return [await nested(), await onLoop(), await close()]").get(),
                        "[1,true,true]"));
}

TEST(Runtime, ServesManyThreadsAtOnce) {
  const Tools tools;
  const Scratch scratch;
  Runtime runtime({.functions = tools.functions,
                   .store = scratch / "runs.db",
                   .pool = {.max_running = 3, .max_parked = 2}});
  std::vector<std::jthread> callers;
  callers.reserve(8);
  for (int caller = 0; caller < 8; ++caller) {
    callers.emplace_back([&, caller] {
      for (int n = caller * 10; n < (caller + 1) * 10; ++n) {
        const Outcome paused =
            runtime.Run("await tools.count(); return tools.gate(input)", {.input = n}).get();
        EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(),
                              std::to_string(n)));
      }
    });
  }
  callers.clear();
  EXPECT_EQ(*tools.counted, 80);
  EXPECT_EQ(*tools.gated, 80);
}

TEST(Runtime, CanBeDrivenByTheApplicationsLoop) {
  Runtime runtime({.external_loop = true});
  runtime.Add("here", {.execution = Execution::kCallback}, [caller = std::this_thread::get_id()] {
    return caller == std::this_thread::get_id();
  });
  std::optional<Outcome> outcome;
  runtime.Run("await new Promise((done) => setTimeout(done, 5)); return here()", {},
              [&](Result<Outcome> result) { outcome = result.value(); });
  for (int timeout = runtime.Poll(); !outcome; timeout = runtime.Poll()) {
    pollfd ready{.fd = runtime.descriptor(), .events = POLLIN};
    poll(&ready, 1, timeout);
  }
  EXPECT_TRUE(Completes(*outcome, "true"));
  EXPECT_EQ(CountOwn("task"), 1U);
}

TEST(Runtime, RefusesOptionsThatMakeNoSense) {
  EXPECT_TRUE(Throws([] { Runtime({.lease_ms = 0}); }, code::kInvalidOption, "lease_ms"));
  EXPECT_TRUE(
      Throws([] { Runtime({.pool = {.max_running = 0}}); }, code::kInvalidOption, "max_running"));
  EXPECT_TRUE(
      Throws([] { Runtime().Run("", {.scope = "\xFF"}).get(); }, code::kInvalidOption, "scope"));
  EXPECT_TRUE(
      Throws([] { Runtime().Run("", {.globals = 1}).get(); }, code::kInvalidOption, "globals"));
  EXPECT_TRUE(
      Throws([] { Runtime().Resume({.run_id = "run_0"}).get(); }, code::kInvalidOption, "store"));
}

}  // namespace
}  // namespace runsdk::test
