// Receipts are signed after their commit, with a key that can be rotated.

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "support/shop.h"

namespace runsdk::test {
namespace {

class Signing : public Shop {
 protected:
  std::string Export() {
    std::string text;
    for (const Value& receipt : runtime.Receipts().get()) text.append(receipt.text()) += '\n';
    return text;
  }
  // Leaves a receipt unsigned, as a process does that dies just after a commit.
  void RunWithoutSigning() {
    FailInserts(path, "receipts");
    EXPECT_TRUE(Runtime(Options()).Run("await look('a')").get().completed());
    AllowInserts(path, "receipts");
  }

  Runtime keyless{{.pool = {.standby_tasks = 0}}};
};

TEST_F(Signing, HappensWithoutAnyoneReading) {
  Run("await refund('a', 1)");
  WaitUntil([&] { return keyless.VerifyAudit({.store = path}).get().receipts == 2; });
}

TEST_F(Signing, AReaderWithoutTheKeyReportsHowManyWait) {
  RunWithoutSigning();
  const AuditReport seen = keyless.VerifyAudit({.store = path}).get();
  EXPECT_TRUE(seen.ok());
  EXPECT_EQ(seen.receipts, 0);
  EXPECT_EQ(seen.waiting, 1);
  const AuditReport caught_up = runtime.VerifyAudit().get();
  EXPECT_EQ(caught_up.receipts, 1);
  EXPECT_EQ(caught_up.waiting, 0);
}

TEST_F(Signing, ADamagedReceiptIsReportedAndHoldsUpNoOther) {
  RunWithoutSigning();
  Sql(path, "UPDATE unsigned_receipts SET sealed = substr(sealed, 1, 60)");
  Run("await refund('a', 1)");
  const AuditReport report = runtime.VerifyAudit().get();
  EXPECT_EQ(report.receipts, 2);
  EXPECT_TRUE(Contains(report.problem.value().message, "altered"));
}

TEST_F(Signing, TheChainVerifiesWithAnyOfItsKeysAndNoOther) {
  Runtime other(Options());
  std::vector keys{runtime.PublicKey().get()};
  Run("await refund('a', 1)");
  const std::string head = runtime.VerifyAudit().get().head;
  for (int rotation = 0; rotation < 2; ++rotation) {
    keys.push_back(other.RotateSigningKey().get());
    Run("await refund('a', 1)");
  }
  EXPECT_EQ(runtime.PublicKey().get(), keys.back());
  EXPECT_EQ(runtime.VerifyAudit().get().key, keys.back());
  const std::string file = scratch.Write("a.jsonl", Export());
  const auto verified = [&](const std::string& key) {
    return std::pair(keyless.VerifyAudit({.store = path, .key = key, .head = head}).get().receipts,
                     keyless.VerifyAudit({.file = file, .key = key, .head = head}).get().receipts);
  };
  for (const std::string& key : keys) EXPECT_EQ(verified(key), std::pair(int64_t{10}, int64_t{10}));
  const std::string stranger = Runtime({.store = ":memory:"}).PublicKey().get();
  EXPECT_EQ(verified(stranger), std::pair(int64_t{0}, int64_t{0}));
  EXPECT_FALSE(keyless.VerifyAudit({.file = file, .key = stranger}).get().ok());

  // A chain that only names a key has not been signed by it.
  const std::string whole = Export();
  const std::string retired = whole.substr(0, whole.find('\n', whole.find("retired")));
  EXPECT_FALSE(
      keyless.VerifyAudit({.file = scratch.Write("b.jsonl", retired), .key = keys[1]}).get().ok());
}

TEST_F(Signing, ARunThatIsUnderWayAuthorizesWithTheNewKey) {
  Runtime other(Options());
  runtime.Add("rotate", [&] { other.RotateSigningKey().get(); });
  runtime.Add("proof", [](Call& call) { return call.Authorization(); });
  const auto token = Run("await rotate(); return proof()").value.As<std::string>();
  const size_t dot = token.rfind('.');
  EXPECT_TRUE(internal::IsSignedBy(
      internal::FromHex(other.PublicKey().get()).value(), token.substr(0, dot),
      internal::FromBase64(token.substr(dot + 1), internal::Base64::kUrl).value()));
}

TEST_F(Signing, ARotatedKeySurvivesARotationOfTheSealingKeys) {
  RuntimeOptions options = Options();
  options.store = NewStore(scratch);
  const auto with = [&](std::vector<Key> keys) {
    options.keys = std::move(keys);
    return Runtime(options);
  };
  const std::string key = with({TestKey(1)}).RotateSigningKey().get();
  // The signing key is resealed even if something else cannot be.
  with({TestKey(1)}).SetSecret("a", 1).get();
  Sql(options.store, "UPDATE secrets SET sealed = substr(sealed, 1, 40)");
  EXPECT_EQ(with({TestKey(2), TestKey(1)}).Reseal().get().unreadable, 1);
  with({TestKey(2)}).Run("await look('a')").get();
  const AuditReport report = keyless.VerifyAudit({.store = options.store, .key = key}).get();
  EXPECT_TRUE(report.ok());
  EXPECT_EQ(report.receipts, 3);
}

}  // namespace
}  // namespace runsdk::test
