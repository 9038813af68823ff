// The checker with a session's variables, under load, and when it fails.

#include <csignal>

#include "checking.h"
#include "runtime/check/answer.h"

namespace runsdk::test {
namespace {

testing::AssertionResult IsUnchecked(const internal::CheckResult& result, const std::string& why) {
  if (!result.report.problems.empty() || !result.report.unchecked)
    return testing::AssertionFailure() << Value(result.report);
  return Contains(*result.report.unchecked, why);
}

TEST(Checker, KnowsTheVariablesOfASession) {
  Checking checking;
  checking.job.in_session = true;
  checking.job.variables = {{"orders", R"(({ id: string; total: number; "a-b"?: null } | null)[])"},
                            {"byId", "Map<string, { total: number }>"},
                            {"count", "number"},
                            {"pending", "Promise<unknown>"},
                            {"enrich", "Function"},
                            {"box", "Box"},
                            {"broken", "{ total: number"},
                            {"forged", "{ total: number }; declare var ghost: any"},
                            {"deep", std::string(15'000, '(')}};
  checking.ExpectRefused({
      {"return ordrs.length", 1, 8, "ordrs is not defined. Did you mean orders?"},
      {"return something", 1, 8, "the session's variables: box, "},
      {"orders.map((o) => o.totl)", 1, 21, "Did you mean total?"},
      {"orders.lenght", 1, 8, "Did you mean length?"},
      {"byId.get('a').totl", 1, 15, "Did you mean total?"},
      {"forged.totl; ghost", 1, 14, "ghost is not defined"},
      {"const orders = await shop.orders();\norders[0].amount", 2, 11, "no property amount"},
      {"const f = () => later, g = () => f();\ng()", 1, 17, "later is not defined"},
      {"const all = [1].map(() => later)", 1, 27, "later is not defined"},
      {"function f() { shop.ordrs() }\nreturn 1", 1, 21, "shop.ordrs"},
  });
  checking.ExpectPassed({
      "return [orders[0].other, orders[0].totl ?? 0, box.any, broken.totl, deep.a, pending.length]",
      "shop.order(count); shop.order(orders); shop.order(orders[0].total); shop.order(pending)",
      "const orders = orders.filter((o) => o.total); return orders",
      "const n = count.toFixed(); const count = await shop.order('a')",
      "orders = input; return orders[0].totl",
      "const o = await shop.order('a'); enrich(o); return o.score",
      "return (await shop.orders()).sum()",
      "function f() { return later }\nconst g = () => f(), h = { i() { return later } };\nreturn 1",
  });
  checking.ExpectPassed({"orders.filters", "orders.push({ totals: 1 }); orders.at(-1).totals"});
  checking.job.has_unlisted_variables = true;
  checking.ExpectPassed({"return something"});
}

TEST(Checker, KnowsAKeyThatOnlyOneElementOfASessionsVariableHas) {
  Runtime runtime;
  const auto run = [&](const std::string& source) {
    return runtime.Run(source, {.session = "talk", .check = true}).get();
  };
  for (const char* length : {"300", "6000", "30000"}) {
    run(std::string("const rows = Array.from({ length: ") + length + R"( }, (_, i) =>
           i == 151 ? { tag: 'a', tags: 1, own: { tag: 'a', tags: 1 } } : { tag: 'a', own: { tag: 'a' } });
         const byId = new Map(rows.entries()), set = new Set(rows), page = { rows }; 0)");
    for (const char* use : {"rows[151].tags", "rows[151].own.tags", "byId.get(151).tags",
                            "[...set][151].tags", "page.rows[151].tags"})
      EXPECT_TRUE(Completes(run(use), "1")) << use << " of " << length;
  }
  run("const few = rows.slice(0, 300); 0");
  EXPECT_TRUE(Contains(run("few[0].owns").error.message, "Did you mean own?"));
}

TEST(Checker, SuggestsAmongThousandsOfFunctionsInAHardenedSandbox) {
  Checking checking({.pool = {.hardened = true}});
  FunctionSet functions = FunctionsToCheck();
  for (int i = 0; i < 2000; ++i)
    functions.Add("api.call-" + std::to_string(i), [](const std::string&) { return 1; });
  checking.job.functions = std::make_shared<const FunctionSet>(std::move(functions));
  checking.ExpectRefused({{"api.cal_1234('a')", 1, 5, "Did you mean api.call_1234?"},
                          {"api.call_1999(1)", 1, 15, "must be a string"}});
}

TEST(Checker, AnswersEachCheckOnceAndStartsNothingBeforeTheFirst) {
  Checking checking;
  EXPECT_TRUE(Zygotes().empty());
  std::vector<int> lines;
  for (size_t i = 0; i < 12; ++i) {
    checking.checker.Check(
        {.source = std::string(i, '\n') + "nope", .scope = std::to_string(i % 3)},
        [&](const internal::CheckResult& result) {
          lines.push_back(result.report.problems.at(0).line);
        });
  }
  EXPECT_FALSE(checking.checker.idle());
  checking.loop.RunUntil([&] { return checking.checker.idle(); });
  std::ranges::sort(lines);
  EXPECT_EQ(lines, (std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}));

  const pid_t zygote = Zygotes().at(0);
  Signal(zygote, SIGKILL);
  WaitUntil([&] { return !IsAlive(zygote) && Tasks().empty(); });
  checking.ExpectRefused({{"nope", 1, 1, "nope is not defined"}});
}

TEST(Checker, LeavesAScriptUncheckedIfItIsTooMuchWork) {
  Checking checking;
  EXPECT_TRUE(IsUnchecked(checking.Check("nope;" + std::string(1 << 20, ' ')), "longer than"));
  // A parser tries each of these as an arrow function and then as a call.
  std::string nested = "nope";
  for (int i = 0; i < 40; ++i) nested = "async (a = " + nested + ")";
  EXPECT_TRUE(IsUnchecked(checking.Check("let a: number;\n" + nested), "too long"));
  EXPECT_TRUE(IsUnchecked(checking.Check("nope <!-- an old comment"), "cannot read"));
  std::string many;
  for (int i = 0; i < 100; ++i) many += std::string(2000, 'x') + std::to_string(i) + ";\n";
  const CheckReport report = checking.Check(many).report;
  ASSERT_EQ(report.problems.size(), 20U);
  EXPECT_LT(report.problems[0].message.size(), 1100U);
}

TEST(Checker, LeavesAScriptUncheckedIfItsTaskFailsOrLies) {
  EXPECT_TRUE(IsUnchecked(Checking({.pool = {.worker_path = "/nonexistent"}}).Check("nope"),
                          "cannot run the sandbox program"));
  EXPECT_TRUE(IsUnchecked(Checking({.pool = {.worker_path = "/bin/false"}}).Check("nope"),
                          "cannot get a task"));
  EXPECT_TRUE(IsUnchecked(Checking({.pool = {.guest_profile = "run-package"}}).Check("nope"),
                          "has no checker"));
  Checking checking({.pool = {.worker_path = kStandInSandbox}});
  for (const char* misdeed : {"garbage", "huge frame", "flood logs", "flood calls", "forged code"})
    EXPECT_TRUE(IsUnchecked(checking.Check(misdeed), "the checker")) << misdeed;

  const auto read = [](const std::string& answer) {
    return internal::ReadCheckAnswer({.settled = true, .value = Json(answer)}, "a\nb");
  };
  const std::string good = R"({"line":2,"column":1,"message":"m"})";
  std::string flood = "[" + good;
  for (int i = 0; i < 50; ++i) flood += "," + good;
  EXPECT_EQ(read(flood + "]").report.problems.size(), 20U);
  for (const char* answer :
       {"null", "[1]", R"([{"line":3,"column":1,"message":"m"}])",
        R"([{"line":1,"column":0,"message":"m"}])", R"([{"line":1,"column":1,"message":""}])"})
    EXPECT_TRUE(IsUnchecked(read(answer), "malformed")) << answer;
}

TEST(Checker, ClosingEndsTheChecksUnderWayAndThoseThatFollow) {
  Checking checking({.pool = {.max_running = 1, .worker_path = kStandInSandbox}});
  checking.Check("garbage");
  std::vector<internal::CheckResult> results;
  for (int i = 0; i < 3; ++i) {
    checking.checker.Check({.source = "keep silent"},
                           [&](internal::CheckResult one) { results.push_back(std::move(one)); });
  }
  checking.checker.Close();
  EXPECT_TRUE(results.empty());
  EXPECT_FALSE(checking.checker.idle());
  results.push_back(checking.Check("nope"));
  EXPECT_TRUE(checking.checker.idle());
  ASSERT_EQ(results.size(), 4U);
  for (const auto& result : results) EXPECT_TRUE(IsUnchecked(result, "closed"));
  EXPECT_TRUE(Zygotes().empty());
}

}  // namespace
}  // namespace runsdk::test
