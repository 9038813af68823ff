#include <csignal>
#include <random>

#include "crashes/bank.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

class Kills : public testing::Test {
 protected:
  Kills() {
    bank.Query("CREATE TABLE orders (id INTEGER PRIMARY KEY)");
    bank.Query("CREATE TABLE entries (order_id, account, amount, key UNIQUE)");
    bank.Query("CREATE TABLE told (run_id UNIQUE)");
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

  void FinishAll() {
    const int64_t orders = bank.Query("SELECT count(*) FROM orders");
    for (int64_t order = 1; order <= orders; ++order) Bank::Transfer(runtime, order).get();
    WaitUntil([&] {
      SettleDoubts();
      runtime
          .Tick({.on_request =
                     [&](const Request& request) {
                       if (request.kind == RequestKind::kApproval)
                         runtime.Decide({request.Approve("teller")}).get();
                     },
                 .on_outcome =
                     [&](const Outcome& outcome) {
                       bank.Query("INSERT OR IGNORE INTO told VALUES (?)", {outcome.run_id});
                     }})
          .get();
      return bank.Query("SELECT count(*) FROM told") >= orders;
    });
  }

  Scratch scratch;
  std::string store = NewStore(scratch);
  Bank bank{scratch / "bank"};
  Runtime runtime{bank.Options(store)};
  int had_happened = 0;
  int retried = 0;
};

TEST_F(Kills, TheBooksBalanceAfter200) {
  std::mt19937 dice(20270101);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 4; ++round) {
    std::array<std::optional<Child>, 3> workers;
    for (auto& worker : workers) StartWorker(worker);
    for (int kills = 0; kills < 50; ++kills) {
      std::optional<Child>& victim = workers.at(dice() % workers.size());
      victim->WaitForOutput("working");
      std::this_thread::sleep_for(std::chrono::microseconds(dice() % 40'000));
      KillWorker(*victim);
      if (OnPostgres() && kills == 25 && round % 2 == 1) {
        for (auto& other : workers) other->WaitForOutput("working");
        SharedPostgres().Crash();
        SharedPostgres().Start();
      }
      StartWorker(victim);
    }
    for (auto& worker : workers) KillWorker(*worker);
    SettleDoubts();
  }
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
    return receipt["result"] == "approve";
  });
  EXPECT_EQ(approvals, bank.Query("SELECT count(*) FROM entries WHERE amount < -70"));
  EXPECT_TRUE(runtime.VerifyAudit().get().ok());
  // Kills fell on both sides of an effect.
  EXPECT_GT(had_happened, 0);
  EXPECT_GT(retried, 0);
  std::cout << orders << " transfers; of the calls in doubt, " << had_happened
            << " had happened and " << retried << " were retried\n";
}

}  // namespace
}  // namespace runsdk::test
