// Receipts, and the tools that read them.

#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/shop.h"

namespace runsdk::test {
namespace {

class Audit : public Shop {
 protected:
  Audit() { Use(kAskForRefunds); }

  Outcome Approved(const std::string& source) {
    const Outcome paused = Run(source);
    return Resume(paused, ApproveAll(paused));
  }
  std::vector<std::string> Export() {
    std::vector<std::string> lines;
    for (const Value& receipt : runtime.Receipts().get()) lines.emplace_back(receipt.text());
    return lines;
  }
  // As in "altered 3", or "ok".
  static std::string Finding(const AuditReport& report) {
    return report.problem ? std::string(NameOf(report.problem->kind)) + " " +
                                std::to_string(report.problem->receipt)
                          : "ok";
  }
  std::string Verify(const std::vector<std::string>& lines, const std::string& head = "") {
    std::string text;
    for (const std::string& line : lines) text += line + "\r\n";
    return Finding(keyless
                       .VerifyAudit({.file = scratch.Write("a.jsonl", text),
                                     .key = runtime.PublicKey().get(),
                                     .head = head})
                       .get());
  }

  Runtime keyless{{.pool = {.standby_tasks = 0}}};
};

TEST_F(Audit, EveryVerdictDecisionAndEffectHasAReceiptWithItsIdentityAndPolicy) {
  Approved("await look('a'); await refund('a', 5)");
  EXPECT_EQ(Trail(), "verdict:allow verdict:ask decision:approve verdict:allow effect:succeeded");
  for (const Value& receipt : runtime.Receipts().get()) {
    EXPECT_EQ(receipt["policy"], runtime.policy().hash());
    EXPECT_EQ(receipt["details"]["principal"], "ann");
    EXPECT_EQ(receipt["details"]["scope"], "");
  }
  const Value allowed = runtime.Receipts({.after = 3, .limit = 1}).get().at(0)["details"];
  EXPECT_EQ(allowed["basis"], "approval");
  EXPECT_EQ(allowed["arguments"], Json(R"({"order":"a","amount":5})"));
}

TEST_F(Audit, NoEffectOrDecisionHappensWithoutItsReceipt) {
  const Outcome paused = Run("await refund('a', 5)");
  FailInserts(path, "unsigned_receipts");
  EXPECT_TRUE(Throws([&] { runtime.Decide(ApproveAll(paused)).get(); }, code::kStoreFailed));
  EXPECT_EQ(runtime.Pending().get().size(), 1U);
  AllowInserts(path, "unsigned_receipts");
  runtime.Decide(ApproveAll(paused)).get();
  FailInserts(path, "unsigned_receipts");
  EXPECT_TRUE(Fails(Resume(paused), code::kStoreFailed));
  EXPECT_EQ(Refunds(), "[]");
}

TEST_F(Audit, VerifyNamesTheFirstBadReceiptOfAStore) {
  Approved("await look('a'); await refund('a', 5)");
  const AuditReport sound = runtime.VerifyAudit().get();
  EXPECT_EQ(sound.receipts, 5);
  runtime.Close();
  int copies = 0;
  const auto after = [&](const std::string& sql, const AuditOptions& options = {}) {
    const std::string copy = scratch.Write("copy" + std::to_string(++copies), ReadFile(path));
    if (!sql.empty()) Sql(copy, sql);
    return Finding(
        keyless.VerifyAudit({.store = copy, .key = options.key, .head = options.head}).get());
  };
  EXPECT_EQ(after("", {.key = sound.key, .head = sound.head}), "ok");
  EXPECT_EQ(after("", {.key = TestKey().ToHex()}), "altered 1");
  for (const std::string change : {"text = replace(text, 'approve', 'deny')", "run_id = 'x'",
                                   "signature = ''", "sealed_details = x'00'"})
    EXPECT_EQ(after("UPDATE receipts SET " + change + " WHERE number = 3"), "altered 3");
  EXPECT_EQ(after("DELETE FROM receipts WHERE number = 2"), "missing 2");
  EXPECT_EQ(after("UPDATE receipts SET number = 9 WHERE number = 2"), "reordered 2");
  EXPECT_EQ(after("DELETE FROM settings"), "altered 1");
  EXPECT_EQ(after("DELETE FROM receipts WHERE number > 3"), "ok");
  EXPECT_EQ(after("DELETE FROM receipts WHERE number > 3", {.head = sound.head}), "missing 4");
  EXPECT_TRUE(
      Throws([&] { keyless.VerifyAudit({.store = scratch / "none"}).get(); }, code::kInvalidStore));
  EXPECT_FALSE(std::filesystem::exists(scratch / "none"));
}

TEST_F(Audit, VerifyNamesTheFirstBadReceiptOfAnExport) {
  Approved(
      "await look('é\\u202e/😀'); await refund('a', 1e21); charge([new Date(0), 5n, 1e-7, 0.5, , "
      "new Map([['é', 1]])])");
  const std::vector<std::string> lines = Export();
  const auto changed = [&](const auto& change) {
    std::vector<std::string> copy = lines;
    change(copy);
    return Verify(copy);
  };
  EXPECT_EQ(Verify(lines), "ok");
  EXPECT_EQ(changed([](auto& all) {
              for (auto& line : all) line = nlohmann::json::parse(line).dump(-1, ' ', true);
            }),
            "ok");
  for (const char* pointer :
       {"/result", "/details/principal", "/extra", "/signature", "/details/extra"}) {
    EXPECT_EQ(changed([&](auto& all) {
                auto receipt = nlohmann::json::parse(all[2]);
                receipt[nlohmann::json::json_pointer(pointer)] = "x";
                all[2] = receipt.dump();
              }),
              "altered 3");
  }
  EXPECT_EQ(changed([](auto& all) { all[1].pop_back(); }), "altered 2");
  EXPECT_EQ(changed([](auto& all) { all.erase(all.begin()); }), "missing 1");
  EXPECT_EQ(changed([](auto& all) { std::swap(all[1], all[3]); }), "reordered 2");
  EXPECT_EQ(changed([](auto& all) { all[3] = all[2]; }), "reordered 4");
}

TEST_F(Audit, ASavedHeadRevealsATrailThatWasCutAndWrittenOn) {
  Run("await look('a'); await look('b')");
  const std::string head = runtime.VerifyAudit().get().head;
  Sql(path, "DELETE FROM receipts WHERE number = 2");
  Run("await look('c'); await look('d')");
  EXPECT_EQ(Finding(runtime.VerifyAudit({.head = head}).get()), "altered 2");
}

TEST_F(Audit, SecretsAreInNoReceiptLogOrSummary) {
  Use("default = \"ask\"");
  std::string told;
  const auto on_event = [&](const Event& event) {
    if (event.kind != Event::Kind::kRequest) told += event.ToValue().text();
  };
  const Outcome paused =
      Run("const card = { number: '4242hush', name: 'Ann' }; console.log(card);"
          "const { token } = await charge(card); console.log('got', token); throw new "
          "Error(card.number)",
          {.on_event = on_event});
  EXPECT_EQ(paused.requests.at(0).arguments,
            Json(R"({"card":{"number":"[secret]","name":"Ann"}})"));
  const Outcome outcome =
      runtime.Resume(CheckpointOf(paused), ApproveAll(paused), {.on_event = on_event}).get();
  EXPECT_EQ(LogText(outcome), "got [secret]\n");
  told += LogText(paused) + paused.ToModelText() + std::string(outcome.ToValue().text()) +
          std::string(Value(Export()).text());
  EXPECT_EQ(told.find("hush"), std::string::npos) << told;
}

TEST_F(Audit, NoDecisionPutsASecretIntoAReceipt) {
  Use("default = \"ask\"");
  const Outcome paused = Run("await charge({ number: '4242hush' })");
  Decision granting = paused.requests.at(0).Approve("boss");
  granting.grant = {.args = Json(R"({"card.number": "4242hush"})"), .max_calls = 1};
  EXPECT_TRUE(Throws([&] { Resume(paused, {granting}); }, code::kInvalidDecision, "secret"));
  Resume(paused, {paused.requests[0].Deny("boss", "4242hush is stolen")});
  EXPECT_EQ(Value(Export()).text().find("hush"), std::string::npos);
}

TEST_F(Audit, ReceiptsOutlastTheKeyThatSealedThem) {
  const auto open = [&](const std::vector<Key>& keys) {
    return Runtime({.store = scratch / "b.db", .keys = keys, .pool = {.standby_tasks = 0}});
  };
  open({TestKey(1)}).Restore(open({TestKey(1)}).Revoke({.everything = true}).get().id).get();
  EXPECT_TRUE(Throws([&] { open({TestKey(2)}).Run("1").get(); }, code::kUnknownKey));
  open({TestKey(2), TestKey(1)});
  EXPECT_EQ(open({TestKey(2)}).Receipts().get().size(), 2U);
}

TEST_F(Audit, ReplayMatchesAndRepeatsNothing) {
  for (const char* end : {"return Math.random() + Date.now()", "null.x"}) {
    const Outcome outcome = Approved(std::string("await refund('a', 5); await look('a');") + end);
    const std::string trail = Trail();
    const ReplayReport report = runtime.Replay(outcome.run_id).get();
    EXPECT_TRUE(report.matches()) << report.ToValue();
    EXPECT_EQ(report.calls, 2);
    EXPECT_EQ(Trail(), trail);
  }
  EXPECT_EQ(Refunds(), "[5,5]");
}

TEST_F(Audit, PolicyTestShowsWhatWouldChange) {
  Approved("await look('a'); await Promise.all([10, 60, 70].map((n) => refund('a', n)))");
  EXPECT_TRUE(runtime.TestPolicy(runtime.policy()).get().changes.empty());
  const PolicyTest test = runtime
                              .TestPolicy(Policy::Parse(R"(
default = "allow"
[[budget]]
name = "cap"
function = "refund"
sum = "amount"
limit = 100
per = "principal"
)"))
                              .get();
  EXPECT_EQ(test.calls, 4);
  std::string afters;
  for (const auto& change : test.changes) afters += std::string(NameOf(change.after)) + " ";
  EXPECT_EQ(afters, "allow allow deny ");
}

TEST_F(Audit, SuggestDraftsANarrowRuleAndAppliesNothing) {
  Approved("await Promise.all([10, 25.5].map((n) => refund('A-' + n, n)))");
  EXPECT_EQ(runtime.SuggestPolicy().get().find("[[rule]]"), std::string::npos);
  Approved("await refund('A-\"\\n[[rule]]', 20)");
  const std::string draft = runtime.SuggestPolicy().get();
  const auto verdict = [&](const char* order, double amount, const char* principal = "ann") {
    return NameOf(Policy::Parse(draft)
                      .Explain({.function = "refund",
                                .arguments = Value::Object({{"order", order}, {"amount", amount}}),
                                .principal = principal})
                      .verdict);
  };
  EXPECT_EQ(verdict("A-9", 25.5), "allow") << draft;
  EXPECT_EQ(verdict("A-9", 26), "deny");
  EXPECT_EQ(verdict("B-9", 20), "deny");
  EXPECT_EQ(verdict("A-9", 20, "bo"), "deny");

  const Outcome paused = Run("await refund('A-1', 15)");
  Resume(paused, {paused.requests.at(0).Deny("boss")});
  EXPECT_EQ(runtime.SuggestPolicy().get().find("[[rule]]"), std::string::npos);
}

}  // namespace
}  // namespace runsdk::test
