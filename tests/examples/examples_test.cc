#include "support/harness.h"

namespace runsdk::test {
namespace {

TEST(Examples, TheEmbeddingPausesForAnApprovalAndALogin) {
  const Exit exit = Execute({.arguments = {RUNSDK_BIN_DIR "/embed"}});
  EXPECT_EQ(exit.status, 0);
  EXPECT_TRUE(Contains(exit.out,
                       "approval: payments.refund needs approval [\"A-17\",250]\n"
                       "auth: Log in to bank [\"A-17\",250]\n"
                       "completed: {\"id\":\"refund-A-17\",\"amount\":250}\n"));
}

TEST(Examples, TheDemoPaysEachRefundOnce) {
  const Exit exit = Execute(
      {.arguments = {RUNSDK_SOURCE_DIR "/examples/refunds/demo.sh", RUNSDK_BIN_DIR "/refund_desk"},
       .environment = {"PATH=/usr/bin:/bin"}});
  EXPECT_EQ(exit.status, 0) << exit.out << exit.err;
  EXPECT_TRUE(
      Contains(exit.out, R"("refused":["payments.refund was denied: A-105 has turned up"])"));
}

}  // namespace
}  // namespace runsdk::test
