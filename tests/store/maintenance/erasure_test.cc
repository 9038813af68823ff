#include <filesystem>

#include "support/shop.h"

namespace runsdk::test {
namespace {

using namespace std::chrono_literals;

constexpr char kBudgetsAndApprovals[] = R"(
default = "allow"
[[rule]]
verdict = "ask"
function = "refund"
[[budget]]
name = "each"
function = "look"
limit = 2
per = "principal"
[[budget]]
name = "together"
function = "charge"
limit = 2
per = "scope"
)";

class Erasing : public Shop {
 protected:
  Erasing() {
    runtime.Add(Kv());
    Use(kBudgetsAndApprovals);
  }

  // Leaves one of everything: an ended run, a paused run, a grant, a key, a large value, a secret
  // and two accounts.
  Outcome Populate(const std::string& scope, const std::string& principal) {
    const RunOptions as{.input = principal, .principal = principal, .scope = scope};
    const Outcome first = Run(R"js(
        await look(input); await look(input); await charge({});
        await kv.set(input, input.repeat(5000));
        await refund(input, 1)
      )js",
                              as);
    Decision approval = first.requests.at(0).Approve("clerk");
    approval.grant = {.max_calls = 5, .expires_in_ms = 60'000, .per = GrantTerms::Per::kPrincipal};
    EXPECT_TRUE(
        runtime.Resume(CheckpointOf(first), {approval}, {.scope = scope}).get().completed());
    runtime.SetSecret(scope + principal, "token", Owner{.scope = scope, .principal = principal})
        .get();
    return Run("await refund(input, 2)", as);
  }

  // As in "runs 2, requests 2", without the counts that are 0.
  static std::string Counts(const ErasureReport& report) {
    std::string text;
    Value(report).ForEachMember([&](std::string_view name, const Value& count) {
      if (name == "subject" || count == 0) return;
      text.append(text.empty() ? "" : ", ").append(name).append(" ").append(count.text());
    });
    return text;
  }
  std::string Export() {
    std::string text;
    for (const Value& receipt : runtime.Receipts().get()) text.append(receipt.text()) += '\n';
    return text;
  }
  AuditReport VerifyExport(const std::string& text, const std::string& head = "") {
    return runtime.VerifyAudit({.file = scratch.Write("a.jsonl", text), .head = head}).get();
  }
  int64_t Rows(const std::string& table) {
    return SqlNumber(path, "SELECT count(*) FROM " + table);
  }
  Outcome Keys(const std::string& scope) { return Run("return kv.list()", {.scope = scope}); }
};

TEST_F(Erasing, APrincipalLeavesTheRestOfTheirScopeAndTheirNamesakeElsewhere) {
  const Outcome paused = Populate("acme", "ann@example.com");
  const Outcome of_bob = Populate("acme", "bob@example.com");
  const std::string head = runtime.VerifyAudit().get().head;
  const ErasureReport report =
      runtime.Erase({.scope = "acme", .principal = "ann@example.com", .by = "dpo"}).get();
  EXPECT_EQ(Counts(report),
            "runs 2, requests 2, grants 1, items 1, secrets 1, accounts 1, receipts 12");

  EXPECT_FALSE(Contains(Export(), "ann@"));
  EXPECT_TRUE(Contains(Export(), "bob@"));
  EXPECT_TRUE(Throws([&] { runtime.Get(paused.run_id).get(); }, code::kUnknownRun));
  EXPECT_TRUE(Throws([&] { runtime.Resume(CheckpointOf(paused), {}, {.scope = "acme"}).get(); },
                     code::kUnknownRun));
  EXPECT_EQ(runtime.Pending().get().at(0).id, of_bob.requests.at(0).id);
  EXPECT_EQ(runtime.Grants().get().at(0).principal, "bob@example.com");
  EXPECT_TRUE(runtime.Secret("acmeann@example.com").get().is_undefined());
  EXPECT_EQ(runtime.Secret("acmebob@example.com").get(), "token");
  EXPECT_TRUE(Completes(Keys("acme"), R"(["bob@example.com"])"));
  EXPECT_EQ(Rows("contents"), 1);
  const std::string spend = "return [await code(look('x')), await code(charge({}))]";
  EXPECT_TRUE(Completes(Run(spend, {.principal = "ann@example.com", .scope = "acme"}),
                        R"(["x","POLICY_DENIED"])"));
  EXPECT_TRUE(Completes(Run(spend, {.principal = "bob@example.com", .scope = "acme"}),
                        R"(["POLICY_DENIED","POLICY_DENIED"])"));
  EXPECT_TRUE(runtime.VerifyAudit({.head = head}).get().ok());
  EXPECT_TRUE(VerifyExport(Export(), head).ok());

  Populate("zenith", "bob@example.com");
  runtime.Erase({.scope = "acme", .principal = "bob@example.com", .by = "dpo"}).get();
  EXPECT_EQ(runtime.Runs({.principal = "bob@example.com"}).get().size(), 2U);
  EXPECT_TRUE(Completes(Keys("zenith"), R"(["bob@example.com"])"));
}

TEST_F(Erasing, ALabelAndIdsSelectSomeRunsOfAPrincipalEvenPrunedOnes) {
  const auto run = [&](const char* text, const char* principal, std::vector<std::string> labels) {
    return Run("await kv.set('key', input)",
               {.input = text, .principal = principal, .labels = std::move(labels)})
        .run_id;
  };
  run("gone when pruned", "ann", {"app"});
  runtime.Prune({.older_than_ms = 0}).get();
  run("gone by label", "ann", {"app"});
  const std::vector<std::string> ids{run("gone by id", "ann", {}), run("kept 1", "bob", {"app"})};
  run("kept 2", "ann", {"other"});
  const Erasure erasure{
      .scope = "", .principal = "ann", .by = "dpo", .label = "app", .run_ids = ids};
  EXPECT_EQ(Counts(runtime.Erase(erasure).get()), "runs 2, receipts 6");
  EXPECT_FALSE(Contains(Export(), "gone"));
  EXPECT_TRUE(Contains(Export(), "kept 1") && Contains(Export(), "kept 2"));
  EXPECT_TRUE(Completes(Keys(""), R"(["key"])"));
  EXPECT_EQ(Counts(runtime.Erase(erasure).get()), "");
  EXPECT_TRUE(runtime.VerifyAudit().get().ok());
  EXPECT_TRUE(Throws([&] { runtime.Erase({.scope = "", .by = "dpo", .label = "app"}).get(); },
                     code::kInvalidOption));
}

TEST_F(Erasing, AScopeLeavesNoRowAndNoByteOfIt) {
  Populate("acme-corp", "ann@example.com");
  Populate("acme-corp", "bob@example.com");
  runtime.Erase({.scope = "acme-corp", .by = "dpo"}).get();
  for (const char* table : {"runs", "journal", "requests", "notices", "grants", "items", "spaces",
                            "secrets", "accounts", "totals", "contents", "content_uses"})
    EXPECT_EQ(Rows(table), 0) << table;
  EXPECT_EQ(Rows("receipts WHERE length(sealed_details) > 0"), 1);
  if (OnPostgres()) return;
  for (const char* ending : {"", "-wal", "-shm"}) {
    const std::string bytes = ReadFile(path + ending);
    EXPECT_EQ(bytes.find("acme-corp"), std::string::npos) << ending;
    EXPECT_EQ(bytes.find("@example.com"), std::string::npos) << ending;
  }
}

TEST_F(Erasing, ARunLeavesWhatItSharesAlone) {
  Populate("acme", "ann");
  const std::string first = runtime.Runs().get().at(0).run_id;
  const auto erase = [&](const char* scope, std::optional<std::string> principal) {
    return runtime
        .Erase({.scope = scope, .principal = std::move(principal), .run_id = first, .by = "dpo"})
        .get();
  };
  for (const bool pruned : {false, true}) {
    if (pruned) runtime.Prune({.older_than_ms = 0}).get();
    EXPECT_TRUE(Throws([&] { erase("other", {}); }, code::kWrongScope));
    EXPECT_TRUE(Throws([&] { erase("acme", "bob"); }, code::kInvalidOption, "another principal"));
  }
  EXPECT_EQ(Counts(erase("acme", "ann")), "receipts 11");
  EXPECT_EQ(Counts(erase("acme", {})), "");
  EXPECT_TRUE(Completes(Keys("acme"), R"(["ann"])"));
  EXPECT_TRUE(Completes(Run("return code(look('x'))", {.principal = "ann", .scope = "acme"}),
                        R"("POLICY_DENIED")"));
  EXPECT_EQ(runtime.Grants().get().size(), 1U);
  const std::string paused = runtime.Pending().get().at(0).run_id;
  EXPECT_EQ(Counts(runtime.Erase({.scope = "acme", .run_id = paused, .by = "dpo"}).get()),
            "runs 1, requests 1, receipts 1");
  EXPECT_TRUE(runtime.VerifyAudit().get().ok());
}

TEST_F(Erasing, KeepsAndCountsAnItemThatOthersHaveWrittenToo) {
  Run("await kv.set('team', ['bob'])", {.principal = "bob"});
  Run("await kv.set('team', ['bob', 'ann']); await kv.set('own', 1); await kv.set('own', 2)");
  runtime.SetSecret("whose", "token").get();
  const ErasureReport report = runtime.Erase({.scope = "", .principal = "ann", .by = "dpo"}).get();
  EXPECT_EQ(Counts(report), "runs 1, items 1, receipts 6, shared_items 1, unattributed 1");
  EXPECT_TRUE(Completes(Keys(""), R"(["team"])"));
  // The quota counts only what is left.
  EXPECT_EQ(SqlNumber(path, "SELECT items FROM spaces"), 1);
}

TEST_F(Erasing, CancelsARunThatIsUnderWayInAnotherRuntime) {
  RuntimeOptions options = Options();
  options.lease_ms = 300;
  Runtime other(options);
  const Latch started;
  auto running = other.Run("console.log('go'); for (;;) await charge({})",
                           {.principal = "ann", .on_event = OpenOnLog(started)});
  started.Wait();
  EXPECT_EQ(runtime.Erase({.scope = "", .principal = "ann", .by = "dpo"}).get().runs, 1);
  EXPECT_TRUE(Fails(running.get(), code::kCancelled));
  EXPECT_EQ(Rows("journal"), 0);
  EXPECT_FALSE(Contains(Export(), "ann"));
}

TEST_F(Erasing, ItsReceiptListsTheBlanksAndDoesNotNameTheSubject) {
  Run("await look('a')", {.principal = "ann@example.com"});
  Run("await look('b')", {.principal = "bob"});
  Run("await charge({})", {.principal = "ann@example.com"});
  runtime.Restore(runtime.Revoke({.principal = "ann@example.com"}).get().id).get();
  const Erasure own{.scope = "", .principal = "ann@example.com", .by = "ann@example.com"};
  const ErasureReport report = runtime.Erase(own).get();
  const Value receipt = runtime.Receipts().get().back();
  EXPECT_EQ(receipt["kind"], "erasure");
  EXPECT_EQ(receipt["blanked"], Json("[[1,1],[3,6]]"));
  EXPECT_EQ(receipt["subject"], report.subject);
  EXPECT_EQ(runtime.Erase(own).get().subject, report.subject);
  EXPECT_FALSE(Contains(Export(), "ann@"));
  EXPECT_EQ(runtime.TestPolicy(Policy::Parse("default = \"deny\"")).get().calls, 1);
  EXPECT_NO_THROW(runtime.SuggestPolicy().get());
}

TEST_F(Erasing, SomeoneWhoAskedForAnErasureCanBeErasedToo) {
  const Outcome first = Run("await look('a')", {.principal = "ann@example.com"});
  runtime.Erase({.scope = "", .run_id = first.run_id, .by = "ann@example.com"}).get();
  EXPECT_TRUE(Contains(Export(), "ann@"));
  runtime.Erase({.scope = "", .principal = "ann@example.com", .by = "dpo"}).get();
  EXPECT_FALSE(Contains(Export(), "ann@"));
  EXPECT_TRUE(runtime.VerifyAudit().get().ok());
}

TEST_F(Erasing, BlanksMoreReceiptsThanOneTransactionTakes) {
  Use("default = \"allow\"");
  for (int n = 0; n < 3; ++n)
    Run("await Promise.all(Array.from({ length: 700 }, () => look('a')))");
  EXPECT_EQ(runtime.Erase({.scope = "", .by = "dpo"}).get().receipts, 2100);
  EXPECT_EQ(runtime.VerifyAudit().get().receipts, 2103);
}

TEST_F(Erasing, VerifyFailsOnAnyOtherBlank) {
  Run("await look('a')");
  Run("await look('b')", {.principal = "bob"});
  Run("await look('c')");
  runtime.Erase({.scope = "", .principal = "ann", .by = "dpo"}).get();
  const std::string whole = Export();
  const auto bad_receipt = [](const AuditReport& report) {
    return report.problem ? report.problem->receipt : 0;
  };
  EXPECT_EQ(bad_receipt(VerifyExport(whole)), 0);
  EXPECT_EQ(bad_receipt(VerifyExport(whole.substr(0, whole.rfind('\n', whole.size() - 2)))), 1);
  std::string widened = whole;
  widened.replace(widened.find("[[1,1],[3,3]]"), 13, "[[1,3]]");
  EXPECT_EQ(bad_receipt(VerifyExport(widened)), 4);

  Sql(path, "UPDATE receipts SET sealed_details = substr(sealed_details, 1, 0) WHERE number = 2");
  const AuditReport report = runtime.VerifyAudit().get();
  EXPECT_EQ(bad_receipt(report), 2);
  EXPECT_EQ(report.receipts, 1);
  EXPECT_EQ(bad_receipt(VerifyExport(Export())), 2);
}

TEST_F(Erasing, RefusesWhatMightEraseMoreThanWasMeant) {
  Run("await look('a')");
  for (const Erasure& erasure : std::vector<Erasure>{{.principal = "ann", .by = "dpo"},
                                                     {.scope = "", .principal = "", .by = "dpo"},
                                                     {.scope = "", .run_id = "", .by = "dpo"},
                                                     {.scope = "", .by = " "}})
    EXPECT_TRUE(
        Throws([&] { runtime.Erase(erasure).get(); }, code::kInvalidOption, "nothing was erased"));
  EXPECT_TRUE(Throws([&] { runtime.Erase({.scope = "", .run_id = "run_1", .by = "dpo"}).get(); },
                     code::kUnknownRun));
  EXPECT_EQ(runtime.Runs().get().size(), 1U);
  EXPECT_EQ(Trail(), "verdict:allow");
}

}  // namespace
}  // namespace runsdk::test
