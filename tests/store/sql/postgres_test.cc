// What only a store in PostgreSQL has. The rest is in the suites that support/stores.h serves.

#include "store/store.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

class Postgres : public testing::Test {
 protected:
  RuntimeOptions Options() const {
    return {
        .functions = tools.functions, .store = url, .keys = {TestKey()}, .clock = clock.function()};
  }

  PostgresServer& server = SharedPostgres();
  std::string url = server.NewDatabase();
  TestClock clock;
  Tools tools;
};

TEST_F(Postgres, SaysWhatIsWrongWithAUrlAndNeverShowsItsPassword) {
  const std::string address = url.substr(url.find('@'));
  for (const auto& [store, problem] : std::map<std::string, std::string>{
           {"postgresql://test:hush" + address, "password authentication failed"},
           {"postgresql://test:hush@hush" + address, "%40 for @"},
           {"postgresql://test:hush/hush" + address, "%2F for /"},
           {"postgresql://test:hush%zz" + address, "malformed"},
           {"postgresql+psycopg://test:hush" + address, "starts with postgresql://"},
           {"postgresql://test:hush/hush?hush=hush" + address, "%2F for /"},
           {"postgresql://test:hush@hush?hush=hush" + address, "%40 for @"},
           {"postgresql://test:hush?hush=hush" + address, "password authentication failed"},
           {url + "?password=hush&hush=hush", "a parameter after `password`"},
           {url + "?password=hush%zz", "malformed"},
           {url + "?pgbouncer=true&schema=tenant", "a parameter `schema`"},
           {url + "?sslaccept=strict&sslmode=require", "a parameter `sslaccept`"},
           {url + "?sslmode=require&sslrootcert=system", "needs sslmode=verify-full"},
           {url + "?sslrootcert=system", "certificate verify failed"},
           {url + "?sslmode=verify-full&sslrootcert=/dev/null", "certificate"},
           {url + "x", "does not exist"}}) {
    try {
      const Runtime opened({.store = store, .keys = {TestKey()}});
      ADD_FAILURE() << store;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), code::kInvalidStore);
      EXPECT_TRUE(Contains(error.what(), problem));
      EXPECT_FALSE(Contains(error.what(), "hush"));
    }
  }
  EXPECT_TRUE(Throws([&] { Runtime({.store = url}); }, code::kInvalidOption, "needs `keys`"));
  url = " " + url + "?schema=public&sslmode=require&pgbouncer=true&supa=base-pooler.x\n";
  EXPECT_TRUE(Completes(Runtime(Options()).Run("return 1").get(), "1"));
}

TEST_F(Postgres, LeavesAForeignSchemaAloneAndTakesAnEmptyOne) {
  EXPECT_TRUE(Throws([&] { Runtime().VerifyAudit({.store = url}).get(); }, code::kInvalidStore));
  Sql(url, "CREATE SCHEMA runsdk");
  Sql(url, "CREATE TABLE runsdk.runs (id int)");
  EXPECT_TRUE(Throws([&] { Runtime{Options()}; }, code::kInvalidStore, "left as it is"));
  Sql(url, "DROP TABLE runsdk.runs");
  std::vector<std::jthread> first(4);
  for (auto& one : first)
    one = std::jthread([&] { Runtime(Options()).Run("tools.count()").get(); });
  first.clear();
  EXPECT_EQ(Runtime().VerifyAudit({.store = url}).get().receipts, 8);
}

TEST_F(Postgres, ARestartIsWaitedOutWhileTheLoopGoesOn) {
  Runtime runtime(Options());
  const Latch down;
  runtime.Add("crash", [&] { server.Crash(), down.Open(); });
  const auto started = std::chrono::steady_clock::now();
  std::chrono::steady_clock::duration lasted{};
  auto running = std::async(std::launch::async, [&] {
    Outcome ended = runtime.Run("await crash(); return tools.count()").get();
    lasted = std::chrono::steady_clock::now() - started;
    return ended;
  });
  down.Wait();
  EXPECT_TRUE(runtime.Compile("1 + 1").get().Map({1}).get().at(0).completed());
  EXPECT_EQ(*tools.counted, 0);
  server.Start();
  const Outcome outcome = running.get();
  EXPECT_TRUE(outcome.error.resumable || Completes(outcome, "1"));
  // The store waits 5 seconds for the server. On a slow machine the restart may take longer, and
  // the attempt may then fail, but never before that time is up.
  if (lasted < 5s) {
    EXPECT_TRUE(Completes(outcome, "1"));
  }
  EXPECT_TRUE(Completes(runtime.Run("return 2").get(), "2"));
}

TEST_F(Postgres, ALostDatabaseEndsTheAttemptBeforeTheEffect) {
  Runtime runtime(Options());
  const Latch ended;
  runtime.Work({.on_outcome = [&](const Outcome&) { ended.Open(); }});
  runtime.Add("crash", {.effect = Effect::kRead}, [&, done = false]() mutable {
    if (!std::exchange(done, true)) server.Crash();
  });
  const Outcome failed =
      runtime.Run("await tools.count(); await crash(); return tools.count()").get();
  EXPECT_TRUE(Fails(failed, code::kStoreFailed, "127.0.0.1"));
  EXPECT_TRUE(failed.error.resumable);
  EXPECT_EQ(*tools.counted, 1);
  EXPECT_TRUE(Throws([&] { runtime.Pending().get(); }, code::kStoreFailed));

  server.Start();
  clock.Advance(1min);
  ended.Wait();
  EXPECT_TRUE(Completes(runtime.Get(failed.run_id).get(), "2"));
}

TEST_F(Postgres, AWriterThatFreezesLosesItsLocks) {
  Runtime runtime(Options());
  const Outcome paused = runtime.Run("return tools.gate(1)").get();
  internal::Store frozen(url, {});
  const auto freeze = [&](internal::sql::Database& database) {
    internal::PutSetting(database, "late", "");
    database.Scalar("SELECT 1 FROM runs FOR UPDATE");
    EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(), "1"));
  };
  EXPECT_TRUE(
      Throws([&] { frozen.Transact(internal::Store::Mode::kWrite, freeze); }, code::kStoreFailed));
  EXPECT_EQ(SqlNumber(url, "SELECT count(*) FROM settings WHERE name = 'late'"), 0);
}

TEST_F(Postgres, NotificationsGoOnAfterARestart) {
  RuntimeOptions options = Options();
  options.lease_ms = 3'600'000;
  Runtime runtime(options);
  const Outcome paused = runtime.Run("return tools.gate(1)").get();
  const Latch ended;
  runtime.Work({.on_outcome = [&](const Outcome&) { ended.Open(); }, .poll_ms = 3'600'000});
  const auto await_listener = [&] {
    WaitUntil([&] {
      return SqlNumber(url,
                       "SELECT count(*) FROM pg_stat_activity WHERE query = 'LISTEN runsdk'") == 1;
    });
  };
  await_listener();
  server.Crash();
  server.Start();
  await_listener();
  Runtime(Options()).Decide(ApproveAll(paused)).get();
  ended.Wait();
}

TEST_F(Postgres, ARunWhoseFirstCommitIsInDoubtIsReportedWithItsId) {
  Runtime runtime(Options());
  runtime.Run("").get();
  Sql(url,
      "CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS "
      "'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END'");
  Sql(url,
      "CREATE CONSTRAINT TRIGGER cut AFTER INSERT ON runs INITIALLY DEFERRED FOR EACH ROW "
      "EXECUTE FUNCTION cut()");
  const Outcome outcome = runtime.Run("return tools.count()").get();
  EXPECT_TRUE(Fails(outcome, code::kStoreFailed, "may have been stored"));
  EXPECT_TRUE(outcome.run_id.starts_with("run_"));
  EXPECT_EQ(*tools.counted, 0);
}

TEST_F(Postgres, MakesDoWithTheConnectionsThatTheServerAllows) {
  const std::string database = url.substr(url.rfind('/') + 1);
  Sql(url, "CREATE ROLE few LOGIN PASSWORD 'few' CONNECTION LIMIT 2");
  Sql(url, "GRANT CREATE ON DATABASE " + database + " TO few");
  url = "postgresql://few:few" + url.substr(url.find('@'));
  Runtime runtime(Options());
  runtime.Add(Kv());
  std::vector<std::future<Outcome>> running;
  running.reserve(24);
  for (int n = 0; n < 24; ++n) {
    running.push_back(
        runtime.Run("for (let n = 0; n < 5; n++) await kv.set('n', n); return kv.get('n')",
                    {.scope = std::to_string(n)}));
  }
  for (auto& one : running) EXPECT_TRUE(Completes(one.get(), "4"));
}

TEST_F(Postgres, OneStatementRenewsManyLeases) {
  RuntimeOptions options = Options();
  options.lease_ms = 900;
  const Latch released;
  std::atomic<int> holding = 0;
  Runtime runtime(options);
  runtime.Add("hold", [&] { ++holding, released.Wait(); });
  std::vector<std::future<Outcome>> running(40);
  for (auto& one : running) one = runtime.Run("await hold()");
  WaitUntil([&] { return holding == 40; });
  const auto after_renewals = [&](const Stats& from, int64_t renewals) {
    WaitUntil([&] { return runtime.Stats().get().store_writes >= from.store_writes + renewals; });
    return runtime.Stats().get();
  };
  const Stats before = after_renewals(runtime.Stats().get(), 120);
  EXPECT_LT(after_renewals(before, 200).store_commits - before.store_commits, 30);
  released.Open();
  for (auto& one : running) EXPECT_TRUE(Completes(one.get(), "undefined"));
}

TEST_F(Postgres, HasNoBackupOfItsOwn) {
  EXPECT_TRUE(
      Throws([&] { Runtime(Options()).Backup("copy").get(); }, code::kInvalidOption, "pg_dump"));
}

TEST_F(Postgres, NoCommitIsReportedBeforeItIsOnDisk) {
  url += "?options=-c%20synchronous_commit%3Doff";
  EXPECT_EQ(SqlNumber(url, "SELECT count(*) WHERE current_setting('synchronous_commit') = 'on'"),
            1);
}

}  // namespace
}  // namespace runsdk::test
