#include "support/harness.h"

namespace runsdk::test {
namespace {

class Versions : public testing::Test {
 protected:
  Versions() { Deploy("1"); }

  void Deploy(const std::string& version) {
    runtime.Replace({"pay"}, FunctionSet().Add("pay", {.approval = kAlways, .version = version},
                                               [version](int) { return version; }));
  }
  Outcome Approve(const Outcome& paused) {
    return runtime.Resume(CheckpointOf(paused), ApproveAll(paused)).get();
  }

  Scratch scratch;
  Runtime runtime{{.store = scratch / "runs.db"}};
};

TEST_F(Versions, AnApprovalHoldsForOne) {
  const Outcome paused = runtime.Run("return pay(1)").get();
  Deploy("2");
  const Outcome again = Approve(paused);
  EXPECT_TRUE(Contains(again.requests.at(0).reason, "definition has changed"));
  EXPECT_TRUE(Completes(Approve(again), R"("2")"));
}

TEST_F(Versions, SoDoesAPlan) {
  const Outcome planned = runtime.Run("return pay(1)", {.preview = true}).get();
  Deploy("2");
  EXPECT_EQ(Statuses(Approve(planned)), "waiting");
}

TEST_F(Versions, SoDoesAGrant) {
  const auto run = [&] { return runtime.Run("return pay(1)", {.principal = "user:4"}).get(); };
  const Outcome first = run();
  Deploy("2");
  const Outcome waiting = run();
  Decision decision = first.requests.at(0).Approve("a");
  decision.grant = {.max_calls = 5, .expires_in_ms = 60'000, .per = GrantTerms::Per::kPrincipal};
  runtime.Decide({decision}).get();
  EXPECT_EQ(runtime.Get(waiting.run_id).get().requests.size(), 1);
  EXPECT_TRUE(run().paused());
  Deploy("1");
  EXPECT_TRUE(Completes(run(), R"("1")"));
}

TEST_F(Versions, AFunctionThatGivesWayHasItsCallJudgedForTheNext) {
  runtime.Replace({"pay"}, FunctionSet().Add("pay", [&](int) {
    Deploy("2");
    throw FunctionReplaced();
  }));
  runtime.Add("gone", [] { throw FunctionReplaced(); });
  EXPECT_TRUE(Completes(Approve(runtime.Run("return pay(1)").get()), R"("2")"));
  EXPECT_TRUE(Fails(runtime.Run("return gone()").get(), code::kFunctionMissing));
}

TEST_F(Versions, AReplacementThatDoesNotFitChangesNothing) {
  runtime.Add("other", [] {});
  EXPECT_TRUE(Throws([&] { runtime.Replace({"pay"}, FunctionSet().Add("other", [] {})); },
                     code::kInvalidOption));
  EXPECT_TRUE(Contains(runtime.Types(), "function pay"));
}

}  // namespace
}  // namespace runsdk::test
