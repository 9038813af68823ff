#include "support/harness.h"

namespace runsdk::test {
namespace {

constexpr int64_t kMiB = 1 << 20;

// Each case must end alone: a run that waits beside it, and the next run, are unharmed.
void CheckEndsAlone(const std::vector<Case>& cases, const Limits& limits = {}) {
  Runtime runtime({.functions = Tools().functions});
  const Latch waiting;
  const Latch over;
  runtime.Add("wait", [&] {
    waiting.Open();
    over.Wait();
  });
  auto neighbour = runtime.Run("const mine = [1]; await wait(); return mine");
  waiting.Wait();
  for (const Case& one : cases) {
    const Outcome outcome = runtime.Run(one.source, {.limits = limits}).get();
    EXPECT_TRUE(Fails(outcome, one.code, one.expected)) << one.source;
    EXPECT_FALSE(outcome.error.resumable);
  }
  over.Open();
  EXPECT_TRUE(Completes(neighbour.get(), "[1]"));
  EXPECT_TRUE(Completes(runtime.Run("return 2").get(), "2"));
}

TEST(Limits, StopEveryKindOfCpuLoop) {
  std::vector<Case> cases;
  for (const char* source :
       {"for (;;) {}", "await tools.echo(1); for (;;) {}",
        "for (;;) try { for (;;) {} } catch {} finally {}", "/^(a+)+\\1b$/.test('a'.repeat(60))",
        "for (;;) await null;", "return { get x() { for (;;) {} } }",
        "throw { get stack() { for (;;) {} } }", "return String(7n ** 20000000n).length",
        "for (;;) { for (let i = 0; i < 1e7; i++); await tools.echo(1); }"}) {
    cases.push_back({source, "cpu_ms is 150", code::kCpuLimit});
  }
  CheckEndsAlone(cases, {.cpu_ms = 150});
}

TEST(Limits, StopEveryKindOfMemoryGrowth) {
  std::vector<Case> cases;
  // Each would stop by itself at a few hundred MB.
  for (const char* growth :
       {"for (let i = 0; i < 40; i++) keep.push(new Array(1 << 20).fill(i + 0.5));",
        "for (let i = 0; i < 5e6; i++) keep.push({ i, text: 'x' + i });",
        "for (let i = 0; i < 40; i++) keep.push(new Uint8Array(1 << 23).fill(1));",
        "for (let i = 0; i < 3e5; i++) keep.push(new ArrayBuffer(1000));",
        "keep.push(new ArrayBuffer(3e8));", "keep.push('x'.repeat(3e8).indexOf('y'));",
        "const m = new Map(); for (let i = 0; i < 4e6; i++) m.set(i, [i]);"}) {
    cases.push_back(
        {"const keep = []; try { " + std::string(growth) + " } catch {} return keep.length;",
         "memory_bytes is 67108864", code::kMemoryLimit});
  }
  CheckEndsAlone(cases, {.memory_bytes = 64 * kMiB});
}

// Which allocation is the first to fail depends on the limit.
TEST(Limits, MemoryIsNamedWhereverItRunsOut) {
  Runtime runtime;
  for (int64_t mib = 16; mib <= 96; mib += 4) {
    EXPECT_TRUE(Fails(
        runtime
            .Run("const keep = []; for (let i = 0; i < 3e5; i++) keep.push(new ArrayBuffer(1000));",
                 {.limits = {.memory_bytes = mib * kMiB}})
            .get(),
        code::kMemoryLimit))
        << mib;
  }
}

TEST(Limits, GarbageDoesNotCountAsMemory) {
  CheckCases(
      {{"let n = 0; for (let i = 0; i < 40; i++) n += new Uint8Array(1 << 23).fill(1)[i]; return n",
        "40"},
       {"let n = 0; for (let i = 0; i < 30; i++) n += Array.from({ length: 1e5 }, (_, i) => ({ i "
        "})).length; return n",
        "3000000"}},
      {.limits = {.memory_bytes = 64 * kMiB}});
}

// How full the heap is when V8 collects depends on what the task did while it stood by.
TEST(Limits, GarbageDoesNotCountInAnyTaskOfAZygote) {
  Runtime runtime({.limits = {.memory_bytes = 64 * kMiB}});
  for (int i = 0; i < 4; ++i) {
    EXPECT_TRUE(Completes(runtime
                              .Run("let n = 0; for (let i = 0; i < 30; i++) n += Array.from({ "
                                   "length: 1e5 }, (_, i) => ({ i })).length; return n")
                              .get(),
                          "3000000"))
        << i;
  }
}

TEST(Limits, MemoryCanBeRaisedForARun) {
  const std::string source =
      "const keep = []; for (let i = 0; i < 24; i++) keep.push(new Array(1 << 20).fill(0.5)); "
      "return keep.length";
  CheckCases({{source, "", code::kMemoryLimit}});
  CheckCases({{source, "24"}}, {.limits = {.memory_bytes = 320 * kMiB}});
}

TEST(Limits, DeepRecursionIsAnException) {
  CheckEndsAlone({{"const f = (n) => f(n + 1) + 1; f(0)", "call stack", code::kScriptError},
                  {"const a = []; let at = a; for (let i = 0; i < 1e5; i++) at = at[0] = []; "
                   "JSON.stringify(a, (_, v) => v)",
                   "call stack", code::kScriptError}});
  CheckCases({{"const f = (n) => f(n + 1) + 1; try { f(0); } catch (e) { return e instanceof "
               "RangeError; }",
               "true"},
              {"const calls = []; const f = () => { try { f(); } catch {} if (calls.length < 200) "
               "calls.push(tools.echo(7)); }; f();"
               "return (await Promise.allSettled(calls)).every((r) => r.value === 7 || r.reason "
               "instanceof RangeError)",
               "true"}});
}

TEST(Limits, WallTimeEndsAWait) {
  CheckEndsAlone({{"await tools.slow(60000, 0)", "wall_ms is 100", code::kTimeLimit},
                  {"setInterval(() => {}, 10)", "wall_ms", code::kTimeLimit}},
                 {.wall_ms = 100});
}

TEST(Limits, SizesHoldExactly) {
  const Limits limits{.source_bytes = 200, .value_bytes = 100, .value_depth = 3, .log_bytes = 100};
  CheckCases(
      {{"return 1" + std::string(192, ' '), "1"},
       {"return 1" + std::string(193, ' '), "source_bytes is 200", code::kSizeLimit},
       {"return 'x'.repeat(98)", '"' + std::string(98, 'x') + '"'},
       {"return 'x'.repeat(99)", "the result is too large: the limit value_bytes is 100",
        code::kSizeLimit},
       {"await tools.echo('x'.repeat(99)).catch(() => {})", "value_bytes is 100", code::kSizeLimit},
       {"return await tools.echo([[[1]]])", "[[[1]]]"},
       {"return [[[[1]]]]", "value_depth is 3", code::kSizeLimit},
       {"await tools.echo([[[[1]]]])", "value_depth is 3", code::kSizeLimit},
       {"return new Array(1e9)", "larger than 100 bytes", code::kSizeLimit},
       {"console.log('x'.repeat(84))", "undefined"},
       {"console.log('x'.repeat(85))", "log_bytes is 100", code::kSizeLimit},
       {"for (;;) console.log('')", "log_bytes is 100", code::kSizeLimit}},
      {.limits = limits});
  CheckCases({{"return 1", "the input is too large", code::kSizeLimit}},
             {.input = std::string(99, 'x'), .limits = limits});
}

TEST(Limits, TheLargestAndDeepestDefaultValuesCross) {
  CheckCases(
      {{"return (await tools.echo(['x'.repeat(15 << 20)]))[0].length", "15728640"},
       {"return (await tools.echo(new Uint8Array(11 << 20))).length", "11534336"},
       {"let m = 0; for (let i = 0; i < 512; i++) m = new Map([[i, m]]); return (await "
        "tools.echo(m)).size",
        "1"},
       {"await tools.echo('x'.repeat(17 << 20))", "value_bytes is 16777216", code::kSizeLimit}});
}

TEST(Limits, CountsHoldExactly) {
  CheckCases(
      {{"for (let i = 0; i < 3; i++) await tools.echo(i); return 1", "1"},
       {"for (let i = 0; i < 4; i++) await tools.echo(i)", "calls is 3", code::kCallLimit},
       {"for (;;) tools.echo(1)", "calls is 3", code::kCallLimit},
       {"setInterval(() => {})", "timers is 5", code::kCallLimit},
       {"for (;;) await tools.echo('x'.repeat(3000))", "journal_bytes is 10000", code::kSizeLimit}},
      {.limits = {.calls = 3, .timers = 5, .journal_bytes = 10'000}});
}

TEST(Limits, DoNotHideWhatHappenedBefore) {
  // gVisor also charges a task for the time that it waits for a core.
  const int64_t cpu_ms = IsUnderGvisor() ? 2000 : 100;
  const Outcome outcome =
      Runtime({.functions = Tools().functions, .limits = {.cpu_ms = cpu_ms}})
          .Run("await tools.count(); tools.count(); console.log('last words'); for (;;) {}")
          .get();
  EXPECT_TRUE(Fails(outcome, code::kCpuLimit));
  EXPECT_EQ(Statuses(outcome), "succeeded");
  EXPECT_EQ(LogText(outcome), "last words\n");
  EXPECT_GE(outcome.usage.cpu_ms, cpu_ms);
}

TEST(Limits, CountOverTheWholeRun) {
  Runtime runtime({.functions = Tools().functions, .keys = {TestKey()}, .pool = {.max_parked = 0}});
  const auto to_the_end = [&](const std::string& source, const Limits& limits) {
    Outcome outcome = runtime.Run(source, {.limits = limits}).get();
    while (outcome.paused())
      outcome = runtime.Resume(CheckpointOf(outcome), ApproveAll(outcome)).get();
    return outcome;
  };
  EXPECT_TRUE(Fails(to_the_end("for (;;) await tools.gate(0)", {.calls = 3}), code::kCallLimit));
  EXPECT_TRUE(Fails(to_the_end("for (;;) console.log(await tools.gate(0))", {.log_bytes = 50}),
                    code::kSizeLimit));
  EXPECT_TRUE(Fails(to_the_end("for (;;) { for (let i = 0; i < 2e7; i++); await tools.gate(0); }",
                               {.cpu_ms = 100}),
                    code::kCpuLimit));
  // Each line and call is charged once, however often it is replayed.
  EXPECT_TRUE(Completes(to_the_end("for (let i = 0; i < 3; i++) console.log(await tools.gate(0))",
                                   {.log_bytes = 51, .calls = 3}),
                        "undefined"));
}

TEST(Limits, TheJournalsHoldsForCallsInParallelAndForSharedParts) {
  Runtime runtime({.functions = Tools().functions, .limits = {.journal_bytes = kMiB}});
  runtime.Add("large", {.effect = Effect::kRead}, [] { return std::string(400'000, 'x'); });
  for (const std::string call :
       {"large()", "tools.gate(Array(300).fill(Array(1000).fill(0)))", "tools.echo(Array(1e5))"}) {
    const Outcome outcome =
        runtime.Run("await Promise.all(Array.from({ length: 32 }, () => " + call + "))").get();
    EXPECT_TRUE(Fails(outcome, code::kSizeLimit, "journal_bytes"));
    EXPECT_LT(outcome.usage.journal_bytes, kMiB + 20'000);
  }
}

TEST(Limits, ARunInheritsThoseThatItDoesNotSet) {
  Runtime runtime({.limits = {.cpu_ms = 1234, .calls = 7}});
  runtime.Add("limits", [](Call& call) {
    return std::vector{call.limits().cpu_ms, call.limits().calls, call.limits().wall_ms};
  });
  EXPECT_TRUE(
      Completes(runtime.Run("return limits()", {.limits = {.calls = 9}}).get(), "[1234,9,60000]"));
  EXPECT_TRUE(Throws([&] { runtime.Run("", {.limits = {.cpu_ms = -1}}).get(); },
                     code::kInvalidOption, "cpu_ms"));
  EXPECT_TRUE(Throws([] { Runtime({.limits = {.memory_bytes = 128}}); }, code::kInvalidOption,
                     "memory_bytes"));
}

}  // namespace
}  // namespace runsdk::test
