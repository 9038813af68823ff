#include <filesystem>

#include "support/shop.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

class Retention : public Shop {
 protected:
  static std::string Budget(const std::string& window) {
    return "default = \"allow\"\n[[budget]]\nname = \"b\"\nfunction = \"look\"\nlimit = 3\nper = "
           "\"scope\"\n" +
           window;
  }
  int64_t Totals() { return SqlNumber(path, "SELECT count(*) FROM totals"); }
  // Returns how many of three more calls the budget allows.
  int64_t Left() {
    return Run("let n = 0; for (const _ of 'abc') n += await code(look('x')) === 'x'; return n")
        .value.As<int64_t>();
  }
  void SpendEachHour(int hours) {
    for (int hour = 0; hour < hours; ++hour, clock.Advance(1h))
      ASSERT_TRUE(Run("await look('x')").completed());
  }
};

TEST_F(Retention, RunsAreListedAndPrunedByScopeAndPrincipal) {
  for (const char* scope : {"a", "b"}) {
    for (const char* principal : {"ann", "bob", ""})
      Run("", {.principal = principal, .scope = scope});
  }
  EXPECT_EQ(runtime.Runs({.principal = "ann"}).get().size(), 2U);
  EXPECT_EQ(runtime.Runs({.scope = "a", .principal = ""}).get().size(), 1U);
  EXPECT_EQ(runtime.Prune({.older_than_ms = 0, .scope = "a", .principal = "ann"}).get(), 1);
  EXPECT_EQ(runtime.Prune({.older_than_ms = 0, .principal = "bob"}).get(), 2);
  EXPECT_EQ(runtime.Prune({.older_than_ms = 0, .scope = "b"}).get(), 2);
  EXPECT_EQ(runtime.Runs().get().size(), 1U);
}

TEST_F(Retention, PruningGivesSpaceBack) {
  const auto size = [&]() -> int64_t {
    if (OnPostgres()) return SqlNumber(path, "SELECT pg_total_relation_size('contents')");
    return static_cast<int64_t>(std::filesystem::file_size(path) +
                                std::filesystem::file_size(path + "-wal"));
  };
  for (int n = 0; n < 8; ++n) Run("", {.input = std::string(1 << 20, static_cast<char>('a' + n))});
  ASSERT_GT(size(), 8 << 20);
  EXPECT_EQ(runtime.Prune({.older_than_ms = 0}).get(), 8);
  EXPECT_LT(size(), 1 << 20);
}

TEST_F(Retention, OldReceiptsLoseTheirDetailsAndTheChainStillVerifies) {
  Run("await look('old')");
  Run("await look('kept')", {.scope = "other"});
  clock.Advance(2h);
  Run("await look('new')");
  const std::string head = runtime.VerifyAudit().get().head;
  const auto details = [&] {
    std::string text;
    for (const Value& receipt : runtime.Receipts().get())
      text += receipt["kind"] == "erasure"
                  ? "!"
                  : TextIn(MemberOf(receipt["details"], "arguments"), "order") + ",";
    return text;
  };
  runtime.Prune({.scope = "", .receipts_older_than_ms = 3'600'000}).get();
  EXPECT_EQ(details(), ",kept,new,!");
  EXPECT_EQ(runtime.Runs().get().size(), 3U);

  RuntimeOptions options = Options();
  options.receipt_retention_ms = 0;
  Runtime worker(options);
  for (int round = 0; round < 2; ++round) {
    worker.Tick().get();
    EXPECT_EQ(details(), ",,,!!");
  }
  EXPECT_TRUE(runtime.VerifyAudit({.head = head}).get().ok());
  EXPECT_TRUE(
      Throws([&] { runtime.Prune({.application = "a", .receipts_older_than_ms = 0}).get(); },
             code::kInvalidOption));
}

TEST_F(Retention, AWriterWithoutTheKeyCannotHaveAReceiptBlanked) {
  Run("await look('a')", {.principal = "bob"});
  Run("await look('b')");
  EXPECT_EQ(Trail(), "verdict:allow verdict:allow");
  Sql(path, "UPDATE receipts SET time = 0 WHERE number = 1");
  runtime.Prune({.receipts_older_than_ms = 1000}).get();
  Sql(path, "UPDATE receipts SET owner = (SELECT owner FROM receipts WHERE number = 2)");
  EXPECT_EQ(runtime.Erase({.scope = "", .principal = "ann", .by = "dpo"}).get().receipts, 1);
  EXPECT_EQ(runtime.Receipts().get().at(0)["details"]["principal"], "bob");
}

TEST_F(Retention, AWindowThatAnotherAccountShowsCountsToo) {
  Use(Budget("window = \"30m\""));
  SpendEachHour(2);
  Use(Budget("window = \"1d\""));
  Run("await look('x')", {.scope = "other"});
  Runtime(Options()).Prune({.totals_older_than_ms = 0}).get();
  EXPECT_EQ(Left(), 1);
}

TEST_F(Retention, TotalsThatAWindowStillCountsStay) {
  Use(Budget("window = \"150m\""));
  SpendEachHour(10);
  runtime.Prune({.totals_older_than_ms = 0}).get();
  EXPECT_EQ(Totals(), 3);
  EXPECT_EQ(Left(), 1);
  clock.Advance(3h);
  runtime.Prune({.totals_older_than_ms = 0}).get();
  EXPECT_EQ(Totals(), 0);
  EXPECT_EQ(Left(), 3);
}

TEST_F(Retention, ABudgetWithoutAWindowKeepsItsSum) {
  Use(Budget(""));
  SpendEachHour(2);
  clock.Advance(1000h);
  // This runtime has no policy.
  Runtime(Options()).Prune({.totals_older_than_ms = 0}).get();
  EXPECT_EQ(Totals(), 1);
  EXPECT_EQ(Left(), 1);
}

TEST_F(Retention, AWindowThatThePolicyHasWidenedCountsToo) {
  Use(Budget("window = \"30m\""));
  SpendEachHour(2);
  Use(Budget("window = \"1d\""));
  runtime.Prune({.totals_older_than_ms = 0}).get();
  EXPECT_EQ(Left(), 1);
}

}  // namespace
}  // namespace runsdk::test
