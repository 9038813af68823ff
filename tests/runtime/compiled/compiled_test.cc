// Compiled scripts, modules and synchronous calls, from C++.

#include <csignal>

#include "support/harness.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

TEST(CompiledScript, ReportsItsErrorsAndMapsItsInputs) {
  Runtime runtime({.functions = Tools().functions});
  try {
    runtime.Compile("qty *\n)").get();
    FAIL() << "it compiled";
  } catch (const CompileError& error) {
    EXPECT_EQ(error.code(), code::kSyntaxError);
    EXPECT_EQ(error.failure().line, 2);
  }

  // gVisor also charges a task for the time that it waits for a core.
  const int64_t cpu_ms = IsUnderGvisor() ? 2000 : 200;
  const Script script = runtime
                            .Compile("while (qty < 0);\nqty > 9 ? tools.count() : qty * price",
                                     {.limits = {.cpu_ms = cpu_ms}, .input_as_globals = true})
                            .get();
  const RunOptions options{.globals = Json(R"({"price":2})")};
  EXPECT_TRUE(Completes(script.Run(Json(R"({"qty":3})"), options).get(), "6"));
  const std::vector<Outcome> outcomes =
      script
          .Map(Json(R"([{"qty":1},{"qty":-1},{"qty":10},null,{"qty":4}])").As<std::vector<Value>>(),
               options)
          .get();
  ASSERT_EQ(outcomes.size(), 5);
  EXPECT_TRUE(Completes(outcomes[0], "2"));
  EXPECT_TRUE(Fails(outcomes[1], code::kCpuLimit, std::to_string(cpu_ms)));
  EXPECT_TRUE(Completes(outcomes[2], "1"));
  EXPECT_TRUE(Fails(outcomes[3], code::kInvalidValue, "expected an object"));
  EXPECT_TRUE(Completes(outcomes[4], "8"));
  EXPECT_TRUE(
      Throws([&] { script.Run({}, {.input = 1}).get(); }, code::kInvalidOption, "first argument"));
  EXPECT_TRUE(Throws([&] { script.Map({1}, {.idempotency_key = "k"}).get(); }, code::kInvalidOption,
                     "many"));
}

TEST(Formula, IsCheckedAgainstItsFields) {
  Runtime runtime;
  const ScriptOptions options{.fields = std::vector<std::string>{"Date", "price", "qty"},
                              .helpers = "const half = (n: number) => n / 2;",
                              .globals = Json(R"({"rate":3})")};
  EXPECT_TRUE(Throws([&] { runtime.Compile("qty * prcie", options).get(); }, code::kSyntaxError,
                     "Did you mean price?"));
  const Script script = runtime.Compile("ROUND(half(qty * price) * rate, 2)", options).get();
  EXPECT_EQ(script.fields(), (std::vector<std::string>{"price", "qty"}));
  EXPECT_TRUE(Completes(script.Run(Json(R"({"qty":1,"price":0.67,"Date":1})")).get(), "1.01"));
  EXPECT_EQ(runtime.Compile("1").get().fields(), std::nullopt);
}

TEST(Formula, GivesPlainValuesAndStopsAfterSomeFailures) {
  const Scratch scratch;
  Runtime runtime({.store = scratch / "runs.db"});
  runtime.Add("confirm", {.approval = kAlways}, [](int n) { return n; });
  const Script script =
      runtime.Compile("n > 9 ? await confirm(n) : n * 2", {.fields = std::vector<std::string>{"n"}})
          .get();
  const auto inputs = Json(R"([{"n":1},{"n":10},{},5,{"n":4}])").As<std::vector<Value>>();

  const MappedValues all = script.MapValues(inputs).get();
  EXPECT_EQ(all.values, (std::vector<Value>{2, {}, {}, {}, 8}));
  ASSERT_EQ(all.errors.size(), 2);
  EXPECT_EQ(all.errors[0].index, 2);
  EXPECT_TRUE(Contains(all.errors[0].error.message, R"("n" is missing)"));
  EXPECT_EQ(all.errors[1].error.code, code::kInvalidValue);
  EXPECT_FALSE(all.stopped);
  ASSERT_EQ(all.paused.size(), 1);
  const Outcome& paused = all.paused[0].outcome;
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(), "10"));

  const MappedValues some = script.MapValues(inputs, {}, {.max_failures = 1}).get();
  EXPECT_EQ(some.errors.size(), 1);
  EXPECT_EQ(some.paused.size(), 1);
  EXPECT_EQ(some.skipped, (std::vector<size_t>{3, 4}));
  EXPECT_TRUE(some.stopped);
  EXPECT_TRUE(Throws([&] { script.MapValues(inputs, {}, {.max_failures = 0}).get(); },
                     code::kInvalidOption, "at least 1"));
}

TEST(CompiledScript, KeepsItsTaskForTheNextPartOfASeries) {
  Runtime runtime;
  const Script script = runtime.Compile("Math.n = (Math.n ?? 0) + 1").get();
  const auto next = [&](const char* series, bool has_more) {
    return script.MapValues({0}, {}, {.series = series, .has_more = has_more}).get().values.at(0);
  };
  EXPECT_EQ(next("a", true), 1);
  EXPECT_EQ(next("b", false), 1);
  EXPECT_EQ(next("a", false), 2);
  EXPECT_EQ(next("a", false), 1);
}

TEST(CompiledScript, MayOutliveItsRuntime) {
  const Script script = Runtime().Compile("1").get();
  EXPECT_TRUE(Throws([&] { script.Run().get(); }, code::kRuntimeClosed));
}

TEST(CompiledScript, IsNotStoredButItsRunsAre) {
  const Scratch scratch;
  Runtime runtime({.store = scratch / "runs.db"});
  const Script script = runtime.Compile("input", {.reuse = true}).get();
  EXPECT_TRUE(Completes(script.Run(1, {.idempotency_key = "k"}).get(), "1"));
  EXPECT_TRUE(Completes(script.Run(2, {.idempotency_key = "k"}).get(), "1"));
  EXPECT_EQ(script.Run(3).get().run_id, "");
}

TEST(CompiledScript, GoesOnWhenItsKeptTaskIsKilled) {
  Runtime runtime({.pool = {.standby_tasks = 0}});
  const Script script = runtime.Compile("Math.n = (Math.n ?? 0) + 1", {.reuse = true}).get();
  script.Run().get();
  EXPECT_TRUE(Completes(script.Run().get(), "2"));
  WaitUntil([] { return Tasks().size() == 1; });
  Signal(Tasks().at(0), SIGKILL);
  EXPECT_TRUE(Completes(script.Run().get(), "1"));
}

TEST(CompiledScript, SharesOneSlotWithTheRunsThatItHandsOver) {
  Runtime runtime({.functions = Tools().functions, .pool = {.max_running = 1}});
  const auto outcomes =
      runtime.Compile("input ? tools.echo(input) : 0").get().Map({1, 0, 2, 0}).get();
  EXPECT_TRUE(std::ranges::all_of(outcomes, &Outcome::completed));
}

TEST(Modules, ComeByNameOrFromALoader) {
  Runtime runtime(
      {.modules = {{"a", "export { default } from 'b'"}},
       .load_module = [](Call& call, const std::string& name) -> std::optional<std::string> {
         if (name != "b") return std::nullopt;
         return "export default " + std::string(Value(call.scope()).text());
       }});
  EXPECT_TRUE(Completes(runtime.Run("import a from 'a'; a", {.scope = "acme"}).get(), R"("acme")"));
  EXPECT_TRUE(Fails(runtime.Run("import 'c'").get(), code::kModuleNotFound));
  const Script script =
      runtime.Compile("import a from 'a'; a", {.reuse = true}, {.scope = "acme"}).get();
  EXPECT_TRUE(Completes(script.Run({}, {.scope = "acme"}).get(), R"("acme")"));
  EXPECT_TRUE(Completes(script.Run({}, {.scope = "other"}).get(), R"("other")"));
}

TEST(SynchronousCall, HoldsBackAllElseAndCanPause) {
  for (const int max_parked : {0, 1}) {
    const Tools tools;
    const Scratch scratch;
    Runtime runtime({.functions = tools.functions,
                     .store = scratch / "runs.db",
                     .pool = {.max_parked = max_parked}});
    runtime.Add("nap", {.synchronous = true}, [](Call& call) { call.Sleep(30ms); });
    runtime.Add("confirm", {.approval = kAlways, .synchronous = true}, [](int n) { return n; });
    Outcome outcome = runtime
                          .Run(R"js(
        const seen = [], see = (x) => seen.push(x);
        const others = [tools.count().then(see), tools.gate('gate').then(see), sleep(1, 'timer').then(see)];
        see(nap() ?? 'nap');
        try { confirm('text') } catch (e) { see(e.code) }
        see(confirm(7));
        await Promise.all(others);
        return [seen.slice(0, 3), seen.slice(3).sort()];)js")
                          .get();
    ASSERT_EQ(outcome.requests.size(), 2);
    outcome = runtime.Resume(CheckpointOf(outcome), {outcome.requests[0].Approve("a")}).get();
    ASSERT_EQ(Statuses(outcome), "succeeded succeeded succeeded failed waiting");
    outcome = runtime.Resume(CheckpointOf(outcome), ApproveAll(outcome)).get();
    EXPECT_TRUE(Completes(outcome, R"([["nap","INVALID_ARGUMENTS",7],[1,"gate","timer"]])"));
    EXPECT_EQ(*tools.counted, 1);
  }
}

TEST(MappedValues, StopOnceTheyHaveUsedTheirBytes) {
  Runtime runtime;
  const Script script =
      runtime.Compile("if (input < 0) throw 'e'.repeat(400);\n'x'.repeat(input)").get();
  const MappedValues mapped = script.MapValues({400, -1, 400, 1}, {}, {.max_bytes = 1000}).get();
  ASSERT_EQ(mapped.errors.size(), 2);
  EXPECT_EQ(mapped.errors[1].index, 2);
  EXPECT_EQ(mapped.errors[1].error.code, code::kSizeLimit);
  EXPECT_TRUE(mapped.values[2].is_undefined());
  EXPECT_EQ(mapped.skipped, std::vector<size_t>{3});
}

TEST(ModelText, AndDiscoveryAreThere) {
  Runtime runtime({.functions = Tools().functions});
  EXPECT_TRUE(
      Contains(runtime.Run(R"(console.log('a\r\nb\rc'))").get().ToModelText(), "a\n  b\n  c"));
  EXPECT_EQ(runtime.Run("({ a: 1 })").get().ToModelText(), R"(Completed. Result: {"a":1})");
  EXPECT_EQ(runtime.Search("counting"),
            "declare const tools: {\n  count(): Promise<number>;\n};\n");
  EXPECT_TRUE(
      Contains(runtime.Instructions({.allow = std::vector<std::string>()}), "no host functions"));
}

}  // namespace
}  // namespace runsdk::test
