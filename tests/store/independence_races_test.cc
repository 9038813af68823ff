// Runs that share nothing with a slow transaction do not wait for it.

#include "store/races.h"

namespace runsdk::test {
namespace {

class IndependenceRaces : public Races {
 protected:
  IndependenceRaces() {
    for (Runtime& runtime : runtimes) runtime.SetPolicy(Policy::Parse(kBudget));
  }

  // Runs, approvals and reads go through on both runtimes while the transaction is still held. The
  // runs in the held transaction's scope use no `kv`, and another principal's budget.
  void ExpectOthersToComplete() {
    for (Runtime& runtime : runtimes) {
      EXPECT_TRUE(Completes(
          runtime.Run("await kv.set('k', 1); return pay(1)", {.scope = "other"}).get(), "1"));
      const Outcome paused =
          runtime.Run("await pay(1); return gate(2)", {.principal = "bob"}).get();
      runtime.Decide(ApproveAll(paused)).get();
      EXPECT_TRUE(Completes(runtime.Resume(CheckpointOf(paused)).get(), "2"));
      EXPECT_TRUE(runtime.VerifyAudit().get().ok());
    }
    EXPECT_TRUE(interleaver.IsHolding());
  }

  // Holds one call, and makes the same call wait for it on the other runtime.
  void ExpectOthersToCompleteDuring(const RowChange& change, const std::string& call) {
    const auto held = Hold(change, Running(first, call));
    auto rival = Running(second, call)();
    WaitUntil([&] { return interleaver.BlockedRivals() > 0; });
    ExpectOthersToComplete();
    Finish(held, rival);
    EXPECT_TRUE(held.get().completed());
  }

  static constexpr char kBudget[] = R"(
default = "allow"
[[budget]]
name = "payments"
function = "pay"
limit = 100
per = "principal"
)";
};

TEST_F(IndependenceRaces, OthersDoNotWaitForARun) {
  const auto append = RunUntilWait("await wait(); return gate(1)");
  const std::string run_id = OnlyRunId();
  const auto held = Hold({"journal"}, append);
  auto cancelling = second.Cancel(run_id);
  WaitUntil([&] { return interleaver.BlockedRivals() > 0; });
  ExpectOthersToComplete();
  Finish(held, cancelling);
}

TEST_F(IndependenceRaces, OthersDoNotWaitForABudget) {
  ExpectOthersToCompleteDuring({"totals"}, "pay(1)");
}

TEST_F(IndependenceRaces, OthersDoNotWaitForASpace) {
  ExpectOthersToCompleteDuring({"items"}, "kv.set('k', 1)");
}

TEST_F(IndependenceRaces, OthersDoNotWaitForABulkDecision) {
  const Outcome paused =
      first.Run("await Promise.all(Array.from({ length: 50 }, (_, n) => gate(n)))").get();
  const auto held = Hold({"requests"}, Deciding(first, ApproveAll(paused)));
  ExpectOthersToComplete();
  Finish(held);
}

TEST_F(IndependenceRaces, RunsDoNotWaitForReceiptsToBeSigned) {
  Hold({"receipts"}, Running(first, "pay(1)"));
  for (Runtime& runtime : runtimes) EXPECT_TRUE(Completes(Running(runtime, "pay(2)")().get(), "2"));
  EXPECT_TRUE(interleaver.IsHolding());
}

}  // namespace
}  // namespace runsdk::test
