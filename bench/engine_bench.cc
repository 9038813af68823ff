// What the engine costs, from C++, with default limits and the sandbox on. Each script's text is
// new, as an agent's is, and each result is checked. docs/performance.md explains the rows.

#include <benchmark/benchmark.h>
#include <runsdk/runsdk.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "support/processes.h"
#include "support/scratch.h"

namespace runsdk {
namespace {

using Clock = std::chrono::steady_clock;

// Long enough for the pool to replace the task that the last run used.
constexpr std::chrono::milliseconds kBetweenRuns(10);

void Require(const Outcome& outcome, const Value& expected) {
  if (outcome.completed() && outcome.value == expected) return;
  throw std::runtime_error("a wrong outcome: " + std::string(outcome.ToValue().text()));
}

void RunTrivial(Runtime& runtime, int64_t n) {
  Require(runtime.Run("return " + std::to_string(n) + " + 1;").get(), n + 1);
}

// Times `step` in each iteration, with `prepare` before it, and reports the spread too.
template <class Prepare, class Step>
void Measure(benchmark::State& state, const Prepare& prepare, const Step& step, double per = 1) {
  std::vector<double> millis;
  while (state.KeepRunning()) {
    const auto n = std::ssize(millis);
    prepare(n);
    const Clock::time_point start = Clock::now();
    step(n);
    millis.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count() / per);
    state.SetIterationTime(millis.back() / 1000);
  }
  std::ranges::sort(millis);
  state.counters["median_ms"] = millis[millis.size() / 2];
  state.counters["p95_ms"] = millis[millis.size() * 95 / 100];
}

void Rest(int64_t) { std::this_thread::sleep_for(kBetweenRuns); }

void TrivialRunOnStandbyTask(benchmark::State& state) {
  Runtime runtime;
  RunTrivial(runtime, 0);
  Measure(state, Rest, [&](int64_t n) { RunTrivial(runtime, n); });
}

// The same, but while the machine's caches are warm from a run just before.
void TrivialRunAfterAnother(benchmark::State& state) {
  Runtime runtime({.pool = {.standby_tasks = 3}});
  const auto prepare = [&](int64_t n) {
    Rest(n);
    RunTrivial(runtime, -n);
  };
  Measure(state, prepare, [&](int64_t n) { RunTrivial(runtime, n); });
}

void RunsBackToBack(benchmark::State& state) {
  Runtime runtime;
  RunTrivial(runtime, 0);
  Measure(state, [](int64_t) {}, [&](int64_t n) { RunTrivial(runtime, n); });
}

// A script that the guest's own parser must read, since it does not end in a `return`.
void LastExpressionRun(benchmark::State& state) {
  Runtime runtime;
  RunTrivial(runtime, 0);
  Measure(state, Rest,
          [&](int64_t n) { Require(runtime.Run(std::to_string(n) + " + 1").get(), n + 1); });
}

// What a run pays for the first use of something that is loaded on demand.
void FirstUse(benchmark::State& state, const char* source) {
  Runtime runtime;
  RunTrivial(runtime, 0);
  Measure(state, Rest, [&](int64_t) { Require(runtime.Run(source).get(), true); });
}

void TypeScriptRun(benchmark::State& state) {
  Runtime runtime;
  RunTrivial(runtime, 0);
  Measure(state, Rest, [&](int64_t n) {
    const std::string source =
        "interface Row { id: number }\nconst rows: Array<Row> = [{ id: " + std::to_string(n) +
        " }];\nreturn rows.map((row: Row): number => row.id)[0];";
    Require(runtime.Run(source).get(), n);
  });
}

void HostCall(benchmark::State& state, Execution execution, bool stored) {
  static constexpr int kCalls = 200;
  const test::Scratch scratch;
  Runtime runtime({.store = stored ? scratch / "runs.db" : ""});
  runtime.Add("next", {.execution = execution}, [](int64_t n) { return n + 1; });
  RunTrivial(runtime, 0);
  const auto step = [&](int64_t n) {
    const std::string source = "let n = " + std::to_string(n) + "; for (let i = 0; i < " +
                               std::to_string(kCalls) + "; i++) n = await next(n); return n;";
    Require(runtime.Run(source).get(), n + kCalls);
  };
  Measure(state, Rest, step, kCalls);
}

// From the decision to the result, of a run that made 20 calls before it paused.
void Resume(benchmark::State& state, bool parked, bool stored) {
  const test::Scratch scratch;
  Runtime runtime({.store = stored ? scratch / "runs.db" : "",
                   .keys = {Key::Generate()},
                   .pool = {.max_parked = parked ? 32 : 0}});
  runtime.Add("next", {.effect = Effect::kRead}, [](int64_t n) { return n + 1; });
  runtime.Add("gate", {.approval = kAlways}, [](int64_t n) { return n; });
  Outcome paused;
  const auto pause = [&](int64_t n) {
    paused = runtime
                 .Run("let n = " + std::to_string(n) +
                      "; for (let i = 0; i < 20; i++) n = await next(n); return gate(n);")
                 .get();
    Rest(n);
  };
  Measure(state, pause, [&](int64_t n) {
    const Checkpoint checkpoint = stored ? Checkpoint{.run_id = paused.run_id}
                                         : Checkpoint{.continuation = paused.continuation};
    Require(runtime.Resume(checkpoint, {paused.requests.at(0).Approve("bench")}).get(), n + 20);
  });
}

// Evaluations of a compiled formula: all in one call of Map, or one call of Run after another.
void Formula(benchmark::State& state, int count, bool mapped, bool reuse) {
  Runtime runtime;
  const Script script = runtime
                            .Compile("qty * price * (qty >= 100 ? 0.5 : 1)",
                                     {.input_as_globals = true, .reuse = reuse})
                            .get();
  std::vector<Value> inputs;
  inputs.reserve(static_cast<size_t>(count));
  for (int qty = 0; qty < count; ++qty)
    inputs.push_back(Value::Object({{"qty", qty}, {"price", 4}}));
  const auto step = [&](int64_t) {
    const std::vector<Outcome> outcomes =
        mapped ? script.Map(inputs).get() : std::vector<Outcome>();
    for (size_t qty = 0; qty < inputs.size(); ++qty)
      Require(mapped ? outcomes.at(qty) : script.Run(inputs[qty]).get(),
              qty * (qty >= 100 ? 2 : 4));
  };
  Measure(state, Rest, step, count);
  state.counters["per_second"] = 1000 / state.counters["median_ms"];
}

void StartToFirstResult(benchmark::State& state) {
  std::optional<Runtime> runtime;
  Measure(
      state, [&](int64_t) { runtime.reset(); },
      [&](int64_t n) { RunTrivial(runtime.emplace(), n); });
}

void IdleTaskMemory(benchmark::State& state) {
  static constexpr int kTasks = 32;
  while (state.KeepRunning()) {
    const Runtime runtime({.pool = {.standby_tasks = kTasks}});
    test::WaitUntil([] { return test::Tasks().size() == kTasks; });
    // For the last of them to warm up.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    double private_kib = 0;
    double tables_kib = 0;
    for (const pid_t task : test::Tasks()) {
      private_kib += static_cast<double>(test::ProcNumber(task, "smaps_rollup", "Private_Dirty:"));
      tables_kib += static_cast<double>(test::ProcNumber(task, "status", "VmPTE:"));
    }
    if (private_kib <= 0)
      return state.SkipWithMessage("only root may read the memory map of a task");
    state.counters["private_MiB"] = private_kib / kTasks / 1024;
    state.counters["page_tables_MiB"] = tables_kib / kTasks / 1024;
  }
}

// With `spread`, each of the rules is about a function of its own. Otherwise all must be tried.
void VerdictAmongRules(benchmark::State& state, bool spread) {
  static constexpr int kRules = 1000;
  static constexpr int kCalls = 200;
  const auto function = [&](int i) { return "api.f" + std::to_string(spread ? i : 0); };
  std::string toml;
  for (int i = 0; i < kRules; ++i) {
    toml += "[[rule]]\nverdict = \"" + std::string(i % 2 == 0 ? "allow" : "ask") +
            "\"\nfunction = \"" + function(i) + "\"\nargs.amount = { min = " + std::to_string(i) +
            ", below = " + std::to_string(i + 1) + " }\nargs.currency = [\"EUR\", \"USD\"]\n";
  }
  const Policy policy = Policy::Parse(toml);
  std::vector<PolicyCall> calls;
  for (int i = 0; i < kRules; i += kRules / kCalls)
    calls.push_back({.function = function(i),
                     .arguments = Value::Object({{"amount", i}, {"currency", "EUR"}}),
                     .principal = "user:17"});
  const auto judge_all = [&](int64_t) {
    for (size_t i = 0; i < calls.size(); ++i) {
      if (policy.Judge(calls[i]).kind != (i % 2 == 0 ? Verdict::Kind::kAllow : Verdict::Kind::kAsk))
        throw std::runtime_error("a wrong verdict");
    }
  };
  Measure(state, [](int64_t) {}, judge_all, kCalls);
  state.counters["median_us"] = state.counters["median_ms"] * 1000;
}

template <class Function, class... Argument>
void Add(const char* name, int iterations, Function function, Argument... arguments) {
  benchmark::RegisterBenchmark(name, function, arguments...)
      ->Iterations(iterations)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

}  // namespace
}  // namespace runsdk

int main(int argc, char** argv) {
  using namespace runsdk;
  Add("trivial run, standby task", 300, TrivialRunOnStandbyTask);
  Add("trivial run, standby task, warm", 300, TrivialRunAfterAnother);
  Add("trivial runs, back to back", 2000, RunsBackToBack);
  Add("last expression", 200, LastExpressionRun);
  Add("first use, URL", 30, FirstUse, "return new URL('https://a.example/').port === ''");
  Add("first use, crypto", 30, FirstUse, "return crypto.randomUUID().length === 36");
  Add("first use, namespace", 15, FirstUse, "namespace A { export const b = true }\nreturn A.b");
  Add("small TypeScript run", 200, TypeScriptRun);
  Add("host call, pool thread", 50, HostCall, Execution::kThread, false);
  Add("host call, fiber", 50, HostCall, Execution::kFiber, false);
  Add("host call, durable write", 5, HostCall, Execution::kThread, true);
  Add("verdict, 1,000 rules", 200, VerdictAmongRules, true);
  Add("verdict, 1,000 rules on one function", 200, VerdictAmongRules, false);
  Add("resume, parked", 200, Resume, true, false);
  Add("resume, replayed", 200, Resume, false, false);
  Add("resume, parked, store", 100, Resume, true, true);
  Add("formula, map", 15, Formula, 20'000, true, false);
  Add("formula, run with reuse", 15, Formula, 1000, false, true);
  Add("formula, run", 15, Formula, 100, false, false);
  Add("start to first result", 30, StartToFirstResult);
  benchmark::RegisterBenchmark("idle task", IdleTaskMemory)
      ->Iterations(1)
      ->Unit(benchmark::kMillisecond);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
