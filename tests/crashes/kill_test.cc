#include <gtest/gtest-spi.h>

#include <csignal>
#include <random>

#include "crashes/bank.h"
#include "store/interleaver.h"
#include "store/transaction.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

class Kills : public testing::Test {
 protected:
  Kills() {
    bank.Query("CREATE TABLE orders (id INTEGER PRIMARY KEY)");
    bank.Query("CREATE TABLE entries (order_id, account, amount, key UNIQUE)");
    bank.Query("CREATE TABLE told (run_id UNIQUE)");
    bank.Query("CREATE TABLE perks (name, order_id, UNIQUE (name, order_id))");
  }

  // The runs that ask for the grants are removed, so that only transfers remain.
  void GiveGrants() {
    for (const auto& [function, calls] : {std::pair("gift", kGifts), {"letter", kLetters}}) {
      const Outcome paused =
          runtime.Run(std::string("await perks.") + function + "(0)", {.principal = "customer"})
              .get();
      Decision decision = paused.requests.at(0).Approve("manager");
      decision.grant = {.args = Value::Object(),
                        .max_calls = calls,
                        .expires_in_ms = 3'600'000,
                        .per = GrantTerms::Per::kPrincipal};
      runtime.Decide({decision}).get();
      runtime.Cancel(paused.run_id).get();
    }
    runtime.Prune({.older_than_ms = 0}).get();
  }

  void StartWorker(std::optional<Child>& worker) {
    worker.emplace(Command{.arguments = {RUNSDK_BIN_DIR "/bank_worker", store, scratch / "bank"}});
  }

  static void KillWorker(Child& worker) {
    Signal(worker.pid(), SIGKILL);
    const Exit exit = worker.Wait();
    EXPECT_EQ(exit.status, 128 + SIGKILL) << exit.err;
  }

  // As a person would: by a look at the bank, once no process can still be about to act.
  void SettleDoubts() {
    for (const Request& request : runtime.Pending().get()) {
      if (request.kind != RequestKind::kUnknownOutcome) continue;
      const bool happened = request.function == "bank.debit" &&
                            bank.Query("SELECT count(*) FROM entries WHERE order_id = ?",
                                       {request.args[0].As<int64_t>()}) > 0;
      ++(happened ? had_happened : retried);
      runtime.Decide({happened ? request.Succeeded("clerk", {}) : request.Retry("clerk")}).get();
    }
  }

  void Tick() {
    SettleDoubts();
    runtime
        .Tick({.on_request = [&](const Request& request) { Bank::Decide(runtime, request); },
               .on_outcome =
                   [&](const Outcome& outcome) {
                     bank.Query("INSERT OR IGNORE INTO told VALUES (?)", {outcome.run_id});
                   }})
        .get();
  }

  void FinishAll() {
    const int64_t orders = bank.Query("SELECT count(*) FROM orders");
    for (int64_t order = 1; order <= orders; ++order) Bank::Transfer(runtime, order).get();
    // The wait is for each step forward, because the time for all of them depends on the build.
    const auto told = [&] { return bank.Query("SELECT count(*) FROM told"); };
    for (int64_t before = told(); before < orders; before = told()) {
      WaitUntil([&] {
        Tick();
        return told() > before;
      });
    }
  }

  // Starts three workers, and kills and replaces one of them `count` times.
  void KillWorkers(int count, bool crash_server) {
    std::array<std::optional<Child>, 3> workers;
    for (auto& worker : workers) StartWorker(worker);
    for (int kills = 0; kills < count; ++kills) {
      std::optional<Child>& victim = workers.at(dice() % workers.size());
      victim->WaitForOutput("working");
      std::this_thread::sleep_for(std::chrono::microseconds(dice() % 40'000));
      KillWorker(*victim);
      if (crash_server && kills == count / 2) {
        for (auto& other : workers) other->WaitForOutput("working");
        SharedPostgres().Crash();
        SharedPostgres().Start();
      }
      StartWorker(victim);
    }
    for (auto& worker : workers) KillWorker(*worker);
    SettleDoubts();
  }

  int64_t Orders(const std::string& condition = "true") {
    return bank.Query("SELECT count(*) FROM orders WHERE " + condition);
  }
  int64_t Perks(const std::string& name) {
    return bank.Query("SELECT count(*) FROM perks WHERE name = ?", {name});
  }

  // Exactly the points that no transfer has spent are left. This spends them.
  void CheckBudgets() {
    EXPECT_EQ(Perks("prize"), std::min(kPrizes, Orders("id % 2 = 0")));
    const auto spend = [&](int64_t points) {
      return runtime.Run("await perks.points(0, input)", {.input = points, .principal = "customer"})
          .get();
    };
    EXPECT_TRUE(Fails(spend(kPoints - Orders() + 1), code::kPolicyDenied));
    EXPECT_TRUE(Completes(spend(kPoints - Orders()), "undefined"));
  }

  void CheckGrants() {
    EXPECT_EQ(Perks("gift"), std::min(kGifts, Orders("id % 4 = 1")));
    EXPECT_EQ(Perks("letter"), Orders("id % 4 = 3"));
    EXPECT_EQ(runtime.Grants().get().back().used_calls, Perks("letter"));
  }

  void CheckCounter() {
    EXPECT_TRUE(Completes(runtime.Run("return kv.get('count')").get(), std::to_string(Orders())));
  }

  // No stamp is allowed while the chain shows a revocation, and the stamps that succeeded are the
  // stored ones. Returns how many there are.
  int64_t CheckRevocations() {
    int in_force = 0;
    int64_t stamps = 0;
    for (const Value& receipt : runtime.Receipts().get()) {
      if (receipt["kind"] == "revocation") in_force += receipt["result"] == "revoked" ? 1 : -1;
      if (receipt["function"] != "kv.set") continue;
      if (receipt["result"] == "succeeded") ++stamps;
      EXPECT_FALSE(in_force > 0 && receipt["result"] == "allow") << receipt.text();
    }
    EXPECT_EQ(std::ssize(runtime.LoadItems("", {.space = KvSpaceOf(""), .prefix = "stamp"}).get()),
              stamps);
    return stamps;
  }

  std::mt19937 dice{20270101};  // NOLINT(bugprone-random-generator-seed)
  Scratch scratch;
  std::string store = NewStore(scratch);
  Bank bank{scratch / "bank"};
  Runtime runtime{bank.Options(store)};
  int had_happened = 0;
  int retried = 0;
};

TEST_F(Kills, TheBooksBalanceAfter200) {
  GiveGrants();
  for (int round = 0; round < 4; ++round) KillWorkers(50, OnPostgres() && round % 2 == 1);
  FinishAll();

  const int64_t orders = bank.Query("SELECT count(*) FROM orders");
  EXPECT_EQ(bank.Query("SELECT sum(amount) FROM entries"), 0);
  EXPECT_EQ(
      bank.Query("SELECT count(*) FROM (SELECT 1 FROM entries GROUP BY order_id HAVING "
                 "count(*) = 3 AND sum(amount) = 0 AND min(amount) = -1 - order_id * 37 % 100)"),
      orders);
  EXPECT_EQ(std::ssize(runtime.Runs().get()), orders);
  EXPECT_EQ(std::ssize(runtime.Runs({.state = RunState::kCompleted}).get()), orders);
  const auto approvals = std::ranges::count_if(runtime.Receipts().get(), [](const Value& receipt) {
    return receipt["function"] == "bank.debit" && receipt["result"] == "approve";
  });
  EXPECT_EQ(approvals, bank.Query("SELECT count(*) FROM entries WHERE amount < -70"));
  CheckBudgets();
  CheckGrants();
  CheckCounter();
  const int64_t stamps = CheckRevocations();
  EXPECT_GT(stamps, 0);
  EXPECT_LT(stamps, orders);
  EXPECT_EQ(Perks("prize") + Perks("gift"), kPrizes + kGifts);
  EXPECT_TRUE(runtime.VerifyAudit().get().ok());
  // Kills fell on both sides of an effect.
  EXPECT_GT(had_happened, 0);
  EXPECT_GT(retried, 0);
  std::cout << orders << " transfers; of the calls in doubt, " << had_happened
            << " had happened and " << retried << " were retried\n";
}

// Shows that the checks above can fail. Each test leaves one kind of lock out of PostgreSQL.
class KillsWithoutALock : public Kills {
 protected:
  void SetUp() override {
    if (!OnPostgres()) GTEST_SKIP() << "SQLite has no such locks";
  }

  // Commits that change `table` are slowed down, so that a short round has enough overlaps.
  void KillWorkersWithout(internal::LockKind kind, const std::string& table) {
    Interleaver interleaver(store);
    interleaver.IgnoreLocks(static_cast<int>(kind));
    GiveGrants();
    interleaver.SlowDown(table);
    KillWorkers(20, false);
    FinishAll();
  }

  static bool FindsAFault(const std::function<void()>& check) {
    testing::TestPartResultArray failures;
    const testing::ScopedFakeTestPartResultReporter reporter(&failures);
    check();
    return failures.size() > 0;
  }
};

TEST_F(KillsWithoutALock, ChargesOfABudgetAreLost) {
  KillWorkersWithout(internal::LockKind::kAccount, "totals");
  EXPECT_TRUE(FindsAFault([&] { CheckBudgets(); }));
  CheckCounter();
}

TEST_F(KillsWithoutALock, IncrementsOfACounterAreLost) {
  KillWorkersWithout(internal::LockKind::kSpace, "items");
  EXPECT_TRUE(FindsAFault([&] { CheckCounter(); }));
  CheckBudgets();
}

TEST_F(KillsWithoutALock, WritesAreAllowedAfterARevocation) {
  KillWorkersWithout(internal::LockKind::kControls, "revocations");
  // The fault needs an intent during the commit of a revocation, which not every round has.
  const auto is_found = [&] { return FindsAFault([&] { CheckRevocations(); }); };
  for (int round = 0; round < 15 && !is_found(); ++round) {
    KillWorkers(10, false);
    FinishAll();
  }
  EXPECT_TRUE(is_found());
  CheckCounter();
}

}  // namespace
}  // namespace runsdk::test
