#include <csignal>

#include "cli/fixture.h"

namespace runsdk::test {
namespace {

using CliFleet = Cli;

TEST_F(CliFleet, WaitResumesARunAsItFallsDue) {
  const Value paused = PauseWriter();
  EXPECT_EQ(Runsdk({"wait", RunId(paused), "--timeout", "0s"}).status, 3);
  Child waiting(Line({"wait", RunId(paused), "--json"}));
  Runtime({.store = scratch / "state/runsdk/runs.db"})
      .Decide({{.request_id = Id(paused, 0), .action = Action::kApprove},
               {.request_id = Id(paused, 1), .action = Action::kApprove}})
      .get();
  const Exit ended = waiting.Wait();
  EXPECT_EQ(ended.status, 0);
  EXPECT_EQ(Json(ended.out)["value"], Json(R"(["a","b"])"));

  const Exit asleep =
      Runsdk({"run", "-", "--json"}, "await new Promise((done) => setTimeout(done, 5200)); 7");
  ASSERT_EQ(asleep.status, 3);
  EXPECT_EQ(Runsdk({"wait", RunId(Json(asleep.out))}).out, "7\n");
  EXPECT_EQ(Runsdk({"wait", "run_0"}).status, 2);
}

TEST_F(CliFleet, CtrlCEndsOnlyTheWaiting) {
  const Value paused = Json(Runsdk({"run", "-", "--write", "work", "--json"},
                                   "await files.write('a', ''); console.log('busy'); for (;;) "
                                   "await new Promise((done) => setTimeout(done, 100))")
                                .out);
  Runtime({.store = scratch / "state/runsdk/runs.db"})
      .Decide({{.request_id = Id(paused, 0), .action = Action::kApprove}})
      .get();
  Child waiting(Line({"wait", RunId(paused)}));
  waiting.WaitForOutput("busy");
  Signal(waiting.pid(), SIGINT);
  EXPECT_TRUE(Contains(waiting.Wait().err, "INTERRUPTED"));
  EXPECT_TRUE(Contains(Runsdk({"runs", "--state", "running"}).out, RunId(paused)));
}

TEST_F(CliFleet, ListsForksChecksAndPrunesRuns) {
  const Value paused = PauseWriter();
  const Value fork = Json(Runsdk({"fork", RunId(paused), "--json"}).out);
  EXPECT_TRUE(Contains(Runsdk({"resume", "--dry-run"}).out, "2 of 2 runs would replay"));
  EXPECT_EQ(Runsdk({"resume"}).status, 2);
  EXPECT_EQ(Runsdk({"deny", Id(fork, 0), Id(fork, 1)}).status, 0);
  EXPECT_TRUE(Contains(Runsdk({"runs", "--state", "completed"}).out, RunId(fork)));
  EXPECT_TRUE(Contains(Runsdk({"prune", "--older-than", "1h"}).out, "Removed 0 runs"));
  EXPECT_TRUE(Contains(Runsdk({"prune", "--older-than", "0s"}).out, "Removed 1 run"));
  EXPECT_EQ(Runsdk({"audit", "export", "--run", RunId(fork)}).status, 0);

  Sql(scratch / "state/runsdk/runs.db", "DELETE FROM journal WHERE number = 1");
  const Exit damaged = Runsdk({"resume", "--dry-run"});
  EXPECT_EQ(damaged.status, 1);
  EXPECT_TRUE(Contains(damaged.out, RunId(paused) + "  INVALID_STORE"));
}

TEST_F(CliFleet, TakesKeysFromAFileThatNoScriptCanRead) {
  const std::string url = SharedPostgres().NewDatabase();
  const auto with = [&](const std::string& keys, std::vector<std::string> line) {
    line.insert(line.end(), {"--store", url, "--keys", scratch.Write("work/keys", keys)});
    return Runsdk(line,
                  "await files.write('a', ''); await files.read('keys').catch((e) => 'hidden')");
  };
  const std::string old = TestKey(1).ToHex();
  const std::string fresh = TestKey(2).ToHex();
  EXPECT_TRUE(Contains(Runsdk({"pending", "--store", url}).err, "--keys FILE"));
  EXPECT_FALSE(Contains(Runsdk({"pending", "--store", url, "--keys", old}).err, old));
  EXPECT_TRUE(Contains(with(old + "\nabc", {"pending"}).err, "key 2"));
  EXPECT_TRUE(Contains(with(old, {"resume", "--dry-run"}).err, "there is no store"));
  const Value paused = Json(with(old, {"run", "-", "--write", "work", "--json"}).out);
  EXPECT_EQ(with(fresh, {"resume", "--dry-run"}).status, 1);
  EXPECT_EQ(with("\xEF\xBB\xBF" + fresh + " # new\r\n\r\n" + old + "\r\n", {"reseal"}).status, 0);
  EXPECT_TRUE(Contains(with(fresh, {"approve", Id(paused, 0)}).out, "hidden"));
  EXPECT_EQ(Runsdk({"audit", "verify", "--store", url}).status, 0);
}

}  // namespace
}  // namespace runsdk::test
