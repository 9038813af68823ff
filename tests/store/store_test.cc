#include "store/store.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "store/stored.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

class Store : public testing::Test {
 protected:
  RuntimeOptions Options() const {
    return {.functions = tools.functions,
            .store = path,
            .keys = StoreKeys(),
            .clock = clock.function()};
  }
  // A runtime that only decides and looks.
  Runtime Desk() const {
    return Runtime({.store = path,
                    .keys = StoreKeys(),
                    .application = "desk",
                    .pool = {.standby_tasks = 0},
                    .clock = clock.function()});
  }

  // Adds `hold()`, a write that lasts until `released` is open.
  void AddHold(Runtime& to) {
    to.Add("hold", [this] {
      ++holds;
      holding.Open();
      released.Wait();
      return 1;
    });
  }

  Scratch scratch;
  std::string path = NewStore(scratch);
  TestClock clock;
  Tools tools;
  Latch holding;
  Latch released;
  std::atomic<int> holds = 0;
  Runtime runtime{Options()};
};

// What only a store in a file has.
using SqliteStore = Store;

TEST_F(SqliteStore, IsPrivateAndSealed) {
  const Outcome paused = runtime
                             .Run("console.log('hush'); await tools.gate('hush')",
                                  {.input = "hush", .principal = "hush"})
                             .get();
  runtime.Decide({paused.requests.at(0).Deny("hush", "hush")}).get();
  for (const auto& file : std::filesystem::directory_iterator(scratch.path())) {
    EXPECT_EQ(file.status().permissions(), std::filesystem::perms(0600)) << file;
  }
  runtime.Close();
  EXPECT_FALSE(Contains(ReadFile(path), "hush"));
  EXPECT_EQ(ReadFile(path + ".key").size(), 65U);
}

TEST_F(SqliteStore, AFileThatIsNoStoreIsLeftAsItIs) {
  Sql(scratch / "other.db", "CREATE TABLE notes (text)");
  Runtime({.store = scratch / "later.db", .keys = {TestKey()}}).Close();
  Sql(scratch / "later.db", "PRAGMA user_version = 3");
  runtime.Run("").get();
  runtime.Close();
  for (const auto& [file, refusal] : std::map<std::string, std::string>{
           {scratch.Write("notes.txt", std::string(5000, 'n')), code::kInvalidStore},
           {scratch.Write("one", "\n"), code::kInvalidStore},
           {scratch.Write("cut.db", ReadFile(path).substr(0, 5000)), code::kInvalidStore},
           {scratch / "other.db", code::kInvalidStore},
           {scratch / "later.db", code::kUnsupportedFormat},
           {scratch / "no/folder.db", code::kInvalidStore},
           {scratch.path(), code::kInvalidStore}}) {
    const std::string before = ReadFile(file);
    EXPECT_TRUE(Throws([&] { Runtime({.store = file}); }, refusal, file));
    EXPECT_EQ(ReadFile(file), before);
    EXPECT_FALSE(std::filesystem::exists(file + ".key"));
  }
}

TEST_F(SqliteStore, ALostKeyIsNotReplacedSilently) {
  const Outcome paused = runtime.Run("return tools.gate(1)").get();
  const std::string key = ReadFile(path + ".key");
  std::filesystem::remove(path + ".key");
  EXPECT_TRUE(Throws([&] { Desk(); }, code::kInvalidStore, "is missing"));
  scratch.Write(std::filesystem::path(path).filename().string() + ".key", "abc");
  EXPECT_TRUE(Throws([&] { Desk(); }, code::kInvalidStore, "damaged"));
  scratch.Write(std::filesystem::path(path).filename().string() + ".key",
                "\xEF\xBB\xBF" + key.substr(0, 64) + "\r\n");
  EXPECT_EQ(Desk().Pending().get().size(), 1U);
}

TEST_F(SqliteStore, AFullDiskEndsTheAttemptBeforeTheEffect) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, SIG_IGN);
  runtime.Add("fill", {.effect = Effect::kRead}, [&, full = false]() mutable {
    const rlimit none{.rlim_cur = 1, .rlim_max = usual.rlim_max};
    if (!std::exchange(full, true)) setrlimit(RLIMIT_FSIZE, &none);
  });
  const Outcome failed =
      runtime.Run("await tools.count(); await fill(); return tools.count()").get();
  setrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, SIG_DFL);
  EXPECT_TRUE(Fails(failed, code::kStoreFailed, "disk"));
  EXPECT_EQ(*tools.counted, 1);

  clock.Advance(1min);
  runtime.Tick().get();
  EXPECT_TRUE(Completes(runtime.Get(failed.run_id).get(), "2"));
}

TEST_F(Store, WithoutTheKeyNoRowCanBeForged) {
  const Outcome paused = runtime.Run("return Promise.all([tools.gate(1), tools.gate(1000)])").get();
  runtime.Decide({paused.requests.at(0).Approve("a")}).get();
  Sql(path,
      "UPDATE requests SET settled = 1, decisions = 1, sealed_decisions = (SELECT sealed_decisions "
      "FROM requests WHERE decisions = 1)");
  EXPECT_TRUE(
      Throws([&] { runtime.Resume(CheckpointOf(paused)).get(); }, code::kInvalidStore, "damaged"));
  Sql(path, "DELETE FROM journal WHERE number = 1");
  EXPECT_TRUE(
      Throws([&] { Runtime(Options()).Get(paused.run_id).get(); }, code::kInvalidStore, "damaged"));
  EXPECT_EQ(*tools.gated, 0);
}

TEST_F(Store, TheFirstDecisionWins) {
  const Outcome paused = runtime.Run("return tools.gate(1)", {.scope = "acme"}).get();
  const Request& request = paused.requests.at(0);
  Runtime desk = Desk();
  EXPECT_TRUE(Throws([&] { desk.Decide({request.Deny("b")}, {.scope = "other"}).get(); },
                     code::kWrongScope));
  EXPECT_EQ(desk.Decide({request.Approve("a")}).get().at(0).run_id, paused.run_id);
  EXPECT_NO_THROW(desk.Decide({request.Approve("a")}).get());
  EXPECT_TRUE(Throws([&] { desk.Decide({request.Deny("b")}).get(); }, code::kStaleDecision,
                     "approve, by a"));
  EXPECT_TRUE(desk.Get(paused.run_id).get().requests.empty());
  EXPECT_EQ(*tools.gated, 0);

  for (int again = 0; again < 2; ++again) {
    EXPECT_TRUE(Completes(
        runtime.Resume(CheckpointOf(paused), {request.Approve("a")}, {.scope = "acme"}).get(),
        "1"));
  }
  EXPECT_TRUE(Completes(desk.Get(paused.run_id).get(), "1"));
  EXPECT_EQ(*tools.gated, 1);
}

TEST_F(Store, ADecisionInTimeBeatsATimerEvenIfTheResumeIsLate) {
  runtime.Add("slowGate", {.approval = kAlways},
              [](Call& call) { return call.Sleep(20ms), "approved"; });
  const Outcome paused = runtime
                             .Run(
                                 "return Promise.race([slowGate(), new Promise((done) => "
                                 "setTimeout(done, 36e5, 'too late'))])")
                             .get();
  clock.Advance(59min);
  Desk().Decide(ApproveAll(paused)).get();
  clock.Advance(24h);
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused)).get(), R"("approved")"));
}

TEST_F(Store, ADecisionInTimeBeatsATimerAndAnExpiryWhileTheRunIsBusy) {
  runtime.Add("pay", {.approval = Verdict::Ask("", 60'000)}, [] { return "paid"; });
  // It keeps the run from pausing while the decision is made and the time goes by.
  runtime.Add("meanwhile", {.effect = Effect::kRead}, [&] {
    Runtime desk = Desk();
    WaitUntil([&] { return !desk.Pending().get().empty(); });
    desk.Decide({desk.Pending().get().at(0).Approve("a")}).get();
    clock.Advance(2h);
  });
  for (const std::string rival : {"", "new Promise((done) => setTimeout(done, 3e4, 'too late'))"}) {
    EXPECT_TRUE(
        Completes(runtime.Run("meanwhile(); return Promise.race([pay(), " + rival + "])").get(),
                  R"("paid")"));
  }
}

TEST_F(Store, ListsPendingRequestsInPages) {
  for (int i = 0; i < 3; ++i) {
    runtime
        .Run("await Promise.all([tools.gate(input), tools.gate(input + 1)])",
             {.input = 2 * i, .scope = i == 1 ? "b" : "a"})
        .get();
  }
  Runtime desk = Desk();
  const auto numbers = [&](const PendingQuery& query) {
    std::string text;
    for (const Request& request : desk.Pending(query).get()) text += request.args[0].text();
    return text;
  };
  const std::vector<Request> all = desk.Pending().get();
  EXPECT_EQ(numbers({}), "012345");
  EXPECT_EQ(numbers({.scope = "a", .limit = 3}), "014");
  desk.Decide({all.at(1).Deny("a"), all.at(3).Deny("a")}).get();
  EXPECT_EQ(numbers({.limit = 2, .after = all[1].id}), "24");
  EXPECT_TRUE(Throws([&] { numbers({.after = "req_0"}); }, code::kUnknownRequest));
}

TEST_F(Store, DescribesARun) {
  const Outcome failed = runtime
                             .Run("console.log(input); null.x",
                                  {.input = 1, .principal = "p", .scope = "s", .metadata = "m"})
                             .get();
  const RunInfo info = Desk().Describe(failed.run_id).get();
  EXPECT_EQ(info.outcome.ToValue(), failed.ToValue());
  EXPECT_EQ(Value::Array({info.application, info.principal, info.scope, info.metadata, info.input,
                          info.source}),
            Json(R"(["default","p","s","m",1,"console.log(input); null.x"])"));
  EXPECT_TRUE(Throws([&] { runtime.Get("run_0").get(); }, code::kUnknownRun));
  EXPECT_TRUE(Throws([&] { runtime.Get(failed.run_id, {.scope = "t"}).get(); }, code::kWrongScope));
  EXPECT_TRUE(Throws([] { Runtime().Pending().get(); }, code::kInvalidOption, "store"));
}

TEST_F(Store, ManyResumersCauseOneEffect) {
  const Outcome paused = runtime.Run("return tools.gate(1)").get();
  std::atomic<int> completed = 0;
  std::vector<std::jthread> resumers;
  resumers.reserve(6);
  for (int i = 0; i < 6; ++i) {
    resumers.emplace_back([&] {
      try {
        completed +=
            Runtime(Options()).Resume(CheckpointOf(paused), ApproveAll(paused)).get().completed()
                ? 1
                : 0;
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), code::kRunBusy);
      }
    });
  }
  resumers.clear();
  EXPECT_GE(completed, 1);
  EXPECT_EQ(*tools.gated, 1);
}

TEST_F(Store, AnIntentIsStoredBeforeItsFunctionStarts) {
  runtime.Add("look", [&](Call& call) { return Statuses(Desk().Get(call.run_id()).get()); });
  EXPECT_TRUE(
      Completes(runtime.Run("await tools.echo(1); return look()").get(), R"("succeeded running")"));
}

TEST_F(Store, ARunningRunIsBusyAndTakesInDecisionsBeforeItPauses) {
  AddHold(runtime);
  std::promise<Request> asked;
  auto running = runtime.Run("return Promise.all([tools.gate(2), hold()])",
                             {.idempotency_key = "once", .on_event = [&](const Event& event) {
                                if (event.kind == Event::Kind::kRequest)
                                  asked.set_value(event.request);
                              }});
  const Request request = asked.get_future().get();
  holding.Wait();
  EXPECT_EQ(Desk().Get(request.run_id).get().status, Status::kRunning);
  EXPECT_TRUE(Throws([&] { runtime.Resume({.run_id = request.run_id}, {request.Deny("a")}).get(); },
                     code::kRunBusy));
  auto twin = runtime.Run("", {.idempotency_key = "once"});
  EXPECT_TRUE(
      Throws([&] { runtime.Run("", {.principal = "eve", .idempotency_key = "once"}).get(); },
             code::kInvalidOption));
  std::stop_source impatient;
  auto gives_up = runtime.Run("", {.idempotency_key = "once", .stop = impatient.get_token()});
  impatient.request_stop();
  EXPECT_TRUE(Fails(gives_up.get(), code::kInterrupted));
  Desk().Decide({request.Approve("a")}).get();
  released.Open();
  EXPECT_TRUE(Completes(running.get(), "[2,1]"));
  EXPECT_TRUE(Completes(twin.get(), "[2,1]"));
}

TEST_F(Store, AnIdempotencyKeyStartsOneRunInAScope) {
  const auto run = [&](const std::string& scope) {
    return runtime.Run("return tools.count()", {.scope = scope, .idempotency_key = "k"}).get();
  };
  const Outcome first = run("a");
  EXPECT_EQ(run("a").ToValue(), first.ToValue());
  EXPECT_TRUE(Completes(run("b"), "2"));
  EXPECT_TRUE(Throws(
      [&] { runtime.Run("", {.principal = "eve", .scope = "a", .idempotency_key = "k"}).get(); },
      code::kInvalidOption, "another principal"));
  EXPECT_TRUE(Throws([] { Runtime().Run("", {.idempotency_key = "k"}).get(); },
                     code::kInvalidOption, "store"));
}

TEST_F(Store, AnIdempotencyKeyCarriesOnARunThatWasCutOff) {
  std::stop_source stop;
  runtime.Add("cut", {.effect = Effect::kRead}, [&](Call& call) {
    if (stop.request_stop()) call.Sleep(30s);
  });
  const FunctionSet own = FunctionSet().Add("own", [&] { return ++*tools.counted; });
  const Outcome cut =
      runtime
          .Run("await tools.count(); await cut(); return own()", {.functions = own,
                                                                  .idempotency_key = "k",
                                                                  .stop = stop.get_token(),
                                                                  .on_stop = OnStop::kInterrupt})
          .get();
  EXPECT_TRUE(Fails(cut, code::kInterrupted));
  EXPECT_TRUE(runtime.Run("", {.idempotency_key = "k"}).get().error.resumable);
  const Outcome again =
      runtime.Run("return 'anew'", {.functions = own, .idempotency_key = "k"}).get();
  EXPECT_TRUE(Completes(again, "2"));
  EXPECT_EQ(again.run_id, cut.run_id);
}

TEST_F(Store, ListsRunsInPages) {
  std::vector<std::string> ids;
  for (const char* source : {"", "null.x", "await tools.gate(1)", "return 1"})
    ids.push_back(
        runtime.Run(source, {.scope = ids.size() < 2 ? "a" : "b", .idempotency_key = source})
            .get()
            .run_id);
  const auto states = [&](const RunQuery& query) {
    std::string text;
    for (const RunSummary& run : runtime.Runs(query).get()) text.append(NameOf(run.state)) += ' ';
    return text;
  };
  EXPECT_EQ(states({}), "completed failed paused completed ");
  EXPECT_EQ(states({.limit = 2, .after = ids[0]}), "failed paused ");
  EXPECT_EQ(states({.scope = "b", .state = RunState::kCompleted}), "completed ");
  EXPECT_EQ(states({.idempotency_key = "null.x"}), "failed ");
  EXPECT_EQ(states({.application = "other"}), "");
  for (const std::string& odd :
       {std::string("\xFF"), std::string("a\0", 2), std::string("' OR 1=1 --")}) {
    EXPECT_EQ(states({.scope = odd}), "");
    EXPECT_TRUE(Throws([&] { states({.after = odd}); }, code::kUnknownRun));
  }
}

TEST_F(Store, WritesThatWaitTogetherShareACommitAndFailAlone) {
  const Outcome paused =
      runtime.Run("await Promise.all([0, 1, 2, 3, 4, 5, 6, 7, 8].map((n) => tools.gate(n)))").get();
  runtime.Decide({paused.requests.at(0).Deny("a")}).get();
  const Stats before = runtime.Stats().get();
  std::vector<std::future<std::vector<Request>>> decided;
  std::future<std::vector<Request>> stale;
  internal::Store(path, {}).Transact(internal::Store::Mode::kWrite, [&](auto& database) {
    if (OnPostgres()) database.Run("LOCK TABLE runs IN EXCLUSIVE MODE", {});
    database.Flush();
    for (size_t n = 2; n < 9; ++n) {
      decided.push_back(runtime.Decide({paused.requests.at(n).Deny("a")}));
      if (n == 5)
        stale = runtime.Decide({paused.requests.at(1).Deny("a"), paused.requests[0].Deny("b")});
    }
    WaitUntil([&] { return runtime.Stats().get().store_writes == before.store_writes + 8; });
  });
  for (auto& one : decided) EXPECT_NO_THROW(one.get());
  EXPECT_TRUE(Throws([&] { stale.get(); }, code::kStaleDecision));
  // On PostgreSQL two transactions run at once, and those that find the run locked try again alone.
  if (!OnPostgres()) {
    EXPECT_LE(runtime.Stats().get().store_commits - before.store_commits, 2);
  }
  ASSERT_EQ(runtime.Pending().get().size(), 1U);
  EXPECT_EQ(runtime.Pending().get().at(0).id, paused.requests[1].id);
  EXPECT_EQ(runtime.VerifyAudit().get().receipts, 17);
}

TEST_F(Store, ADecisionThatSharesATransactionWithAnAppendOfItsRunIsNotLost) {
  using namespace internal;
  const Outcome paused = runtime.Run("return tools.gate(1)").get();
  const PolicySlot policy({}, true);
  Stored stored(Options(), policy, [&] { return ToMillis(clock.now()); });
  const Held held =
      std::get<Held>(stored.runs.Acquire(paused.run_id, {}, {}, [](const Ledger&) {}));
  const auto decide = stored.decisions.Decide(ApproveAll(paused), {});
  const auto append = stored.appends.Commit(
      *held.lease,
      {.offset = held.journal.size(), .caller = CallerOf(held.journal.ledger().header())});
  RunTogether(stored.vault, std::array{&decide.job, &append.job}, Locking::kSkip);
  EXPECT_EQ(append.result->value().inbox.decisions.size(), 1U);
}

TEST_F(Store, AParkedRunIsResumedWithoutReadingItsHistory) {
  Outcome paused = runtime.Run("return await tools.gate(1) + await tools.gate(2)").get();
  paused = runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get();
  Sql(path, "DELETE FROM journal WHERE number = 0");
  EXPECT_EQ(runtime.Get(paused.run_id).get().requests.size(), 1U);
  EXPECT_TRUE(Throws([&] { runtime.Resume(CheckpointOf(paused), {{.request_id = "req_0"}}).get(); },
                     code::kUnknownRequest));
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(), "3"));
}

TEST_F(Store, AParkedRunThatAnotherRuntimeHasAdvancedIsReadAgain) {
  const Outcome first = runtime.Run("return await tools.gate(1) + await tools.gate(2)").get();
  const Outcome second = Runtime(Options()).Resume(CheckpointOf(first), ApproveAll(first)).get();
  EXPECT_EQ(runtime.Get(first.run_id).get().requests.at(0).id, second.requests.at(0).id);
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(first), ApproveAll(second)).get(), "3"));
  EXPECT_EQ(*tools.gated, 2);
}

TEST_F(Store, RunsThatStartTogetherWithOneIdempotencyKeyAreOneRun) {
  std::vector<std::future<Outcome>> running(20);
  for (auto& one : running) one = runtime.Run("return tools.count()", {.idempotency_key = "k"});
  for (auto& one : running) EXPECT_TRUE(Completes(one.get(), "1"));
}

TEST_F(Store, KeepsALargeValue) {
  const Outcome paused =
      runtime.Run("return (await tools.gate(input)).length", {.input = std::string(4 << 20, 'x')})
          .get();
  EXPECT_TRUE(Completes(Runtime(Options()).Resume(CheckpointOf(paused), ApproveAll(paused)).get(),
                        "4194304"));
}

TEST_F(Store, AStoreThatHasLostPartOfARunTakesNoMoreOfIt) {
  runtime.Add("restore", [&] {
    Sql(path, "DELETE FROM journal WHERE number > 0");
    Sql(path, "UPDATE runs SET pieces = 1, journal_bytes = 1");
  });
  EXPECT_TRUE(Fails(runtime.Run("await restore(); await tools.count()").get(), code::kLeaseLost,
                    "lost part"));
  EXPECT_EQ(*tools.counted, 0);
}

TEST_F(Store, AHolderThatLostItsLeaseStartsNoWrite) {
  AddHold(runtime);
  std::promise<std::string> id;
  runtime.Add("id", {.effect = Effect::kRead}, [&](Call& call) { id.set_value(call.run_id()); });
  auto frozen = runtime.Run("await id(); await hold(); return tools.count()");
  const std::string run_id = id.get_future().get();
  holding.Wait();

  // To the other runtime, the holder has been silent for a minute.
  RuntimeOptions options = Options();
  options.clock = [&] { return clock.now() + 1min; };
  Runtime other(options);
  AddHold(other);
  EXPECT_TRUE(Fails(other.Get(run_id).get(), code::kLeaseLost));
  const Outcome paused = other.Resume({.run_id = run_id}).get();
  EXPECT_EQ(paused.requests.at(0).kind, RequestKind::kUnknownOutcome);
  other.Decide({paused.requests[0].Succeeded("a", 1)}).get();

  released.Open();
  EXPECT_TRUE(Fails(frozen.get(), code::kLeaseLost));
  EXPECT_EQ(*tools.counted, 0);
  EXPECT_TRUE(Completes(other.Resume({.run_id = run_id}).get(), "1"));
  EXPECT_EQ(holds, 1);
}

TEST_F(Store, ALeaseIsRenewedWhileAFunctionRuns) {
  Runtime holder({.store = path, .keys = StoreKeys(), .lease_ms = 60, .clock = clock.function()});
  holder.Add("outlast", [&](Call& call) {
    clock.Advance(1min);
    Runtime desk = Desk();
    WaitUntil([&] { return desk.Get(call.run_id()).get().status == Status::kRunning; });
  });
  EXPECT_TRUE(holder.Run("await outlast()").get().completed());
}

TEST_F(Store, AFailingStoreEndsTheAttemptBeforeTheEffect) {
  runtime.Add("fill", {.effect = Effect::kRead}, [&, full = false]() mutable {
    if (std::exchange(full, true)) return;
    FailInserts(path, "journal");
  });
  const Outcome failed =
      runtime.Run("await tools.count(); await fill(); return tools.count()").get();
  EXPECT_TRUE(Fails(failed, code::kStoreFailed, "disk is full"));
  EXPECT_TRUE(failed.error.resumable);
  EXPECT_EQ(Statuses(failed), "succeeded succeeded queued");
  EXPECT_EQ(*tools.counted, 1);

  AllowInserts(path, "journal");
  clock.Advance(1min);
  EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(failed)).get(), "2"));
}

TEST_F(Store, CancellingAPausedRunWithdrawsItsRequests) {
  const Outcome paused = runtime.Run("await tools.count(); await tools.gate(1)").get();
  Runtime desk = Desk();
  const Outcome cancelled = desk.Cancel(paused.run_id).get();
  EXPECT_TRUE(Fails(cancelled, code::kCancelled));
  EXPECT_EQ(Statuses(cancelled), "succeeded withdrawn");
  EXPECT_TRUE(desk.Pending().get().empty());
  EXPECT_TRUE(Throws([&] { runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get(); },
                     code::kStaleDecision, "withdrawn"));
  EXPECT_TRUE(Fails(runtime.Resume(CheckpointOf(paused)).get(), code::kCancelled));
  EXPECT_TRUE(Completes(desk.Cancel(runtime.Run("return 1").get().run_id).get(), "1"));
}

TEST_F(Store, CancellingReachesARunInAnotherRuntime) {
  std::promise<std::string> id;
  auto running = runtime.Run("console.log(); await tools.slow(6e4, 0); await tools.count()",
                             {.on_event = [&](const Event& event) {
                               if (event.kind == Event::Kind::kLog) id.set_value(event.run_id);
                             }});
  EXPECT_TRUE(Fails(Desk().Cancel(id.get_future().get()).get(), code::kCancelled));
  EXPECT_TRUE(Fails(running.get(), code::kCancelled));
  EXPECT_EQ(*tools.counted, 0);
}

TEST_F(Store, SecretsOutlastTheKeyThatSealedThem) {
  const Scratch folder;
  RuntimeOptions options{.store = NewStore(folder), .keys = {TestKey(1)}};
  EXPECT_FALSE(Runtime(options).SetSecret("token", "hunter2").get());
  options.keys = {TestKey(2), TestKey(1)};
  EXPECT_EQ(Runtime(options).Reseal().get().resealed, 1);
  options.keys = {TestKey(2)};
  EXPECT_EQ(Runtime(options).Secret("token").get(), "hunter2");
  EXPECT_TRUE(Runtime(options).Secret("another").get().is_undefined());
}

}  // namespace
}  // namespace runsdk::test
