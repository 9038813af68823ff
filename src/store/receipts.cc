#include "store/receipts.h"

#include <algorithm>
#include <utility>

#include "approval/receipts.h"
#include "base/text/encoding.h"
#include "runsdk/plain_json.h"
#include "store/owners.h"

namespace runsdk::internal {
namespace {

constexpr char kUnsignedContext[] = "unsigned receipt";

std::string ReceiptContext(int64_t number) { return "receipt " + std::to_string(number); }

// Adds receipts to the end of the chain. Its constructor locks the chain, and calls Fetch.
class ChainEnd {
 public:
  ChainEnd(Vault& vault, Transaction& transaction) : vault_(vault), transaction_(transaction) {
    const sql::Query newest{.text = "ORDER BY number DESC LIMIT 1"};
    transaction.Lock(LockKind::kChain, "");
    transaction.Want<ReceiptRow>(newest);
    transaction.Fetch();
    for (const ReceiptRow& row : transaction.Select<ReceiptRow>(newest))
      last_ = LinkOf(row.number, row.text);
  }

  SigningKey key() const { return transaction_.controls().SigningKeyOrThrow(); }

  void Sign(Receipt receipt, const SigningKey& signing) {
    ReceiptRow row;
    row.number = last_.number + 1;
    row.run_id = receipt.run_id;
    row.owner = OwnerOfReceipt(vault_, receipt.details);
    if (receipt.details != Value::Object()) row.time = receipt.time;
    receipt.details = Salted(receipt.details);
    row.sealed_details =
        vault_.own_keys().sealing.Seal(ReceiptContext(row.number), receipt.details.text());
    row.text = SignedText(receipt, last_, row.sealed_details);
    row.signature = ToHex(signing.Sign(row.text));
    last_ = LinkOf(row.number, row.text);
    transaction_.Add(std::move(row));
  }

 private:
  Vault& vault_;
  Transaction& transaction_;
  Link last_;
};

}  // namespace

void StoredReceipts::Append(Transaction& transaction, Receipt receipt) {
  if (receipt.policy.empty()) receipt.policy = policy_.Get().hash();
  transaction.Add(UnsignedReceiptRow{
      .sealed = vault_.own_keys().sealing.Seal(kUnsignedContext, Value(receipt).text())});
  transaction.leftovers().unsigned_receipts = true;
}

// A receipt can commit after one with a higher place, so each batch starts from the lowest place
// again. The receipts of one run are stored under the run's lock, and so commit in order.
int64_t StoredReceipts::CatchUp() {
  static constexpr int64_t kSignedAtOnce = 256;
  const sql::Numbers newest = vault_.store().Numbers(
      {.text = "SELECT place FROM unsigned_receipts ORDER BY place DESC LIMIT 1"});
  sql::Numbers damaged;
  for (bool more = !newest.empty(); more;) {
    more = vault_.Write(true, [&](Transaction& transaction) {
      const sql::Query oldest{
          .text = "WHERE place <= ? AND NOT (place {IN}) ORDER BY place LIMIT ?",
          .parameters = {newest[0], damaged, kSignedAtOnce}};
      transaction.Want<PlacedReceiptRow>(oldest);
      ChainEnd chain(vault_, transaction);
      const auto& rows = transaction.Select<PlacedReceiptRow>(oldest);
      sql::Numbers done;
      for (const PlacedReceiptRow& row : rows) {
        auto receipt = Result<Receipt>::Of([&] {
          return Vault::Open(vault_.own_keys().sealing, kUnsignedContext, row.sealed).As<Receipt>();
        });
        (receipt.ok() ? done : damaged).push_back(row.place);
        if (receipt.ok()) chain.Sign(std::move(receipt.value()), chain.key());
      }
      transaction.Change(
          {.text = "DELETE FROM unsigned_receipts WHERE place {IN}", .parameters = {done}});
      return std::ssize(rows) == kSignedAtOnce;
    });
  }
  return std::ssize(damaged);
}

std::vector<Value> StoredReceipts::Read(const ReceiptQuery& query) {
  CheckPageLimit(query.limit);
  sql::Query which{.text = "WHERE number > ?", .parameters = {query.after}};
  if (!query.run_id.empty()) which.Add(" AND run_id = ?", {query.run_id});
  std::vector<Value> receipts;
  for (const SignedRow& row :
       vault_.store().Select<SignedRow>(which.Add(" ORDER BY number").Limit(query.limit))) {
    const Value details = DetailsOf(row);
    auto whole = Result<Value>::Of([&] { return WholeReceipt(row.text, row.signature, details); });
    if (!whole.ok()) throw Damaged(ReceiptContext(row.number));
    receipts.push_back(whole.value());
  }
  return receipts;
}

Value StoredReceipts::DetailsOf(const SignedRow& row) {
  if (row.sealed_details.empty()) return Value::Object();
  return Vault::Open(vault_.own_keys().sealing, ReceiptContext(row.number), row.sealed_details);
}

// The old key vouches for the new key, and the new key for the chain so far. So either key is
// enough to verify the whole chain.
std::string StoredReceipts::RotateKey() {
  CatchUp();
  std::string new_key = vault_.Write(true, [&](Transaction& transaction) {
    ChainEnd chain(vault_, transaction);
    const SigningKey next = vault_.ReplaceSigningKey(transaction);
    Receipt receipt{.kind = Receipt::Kind::kKey,
                    .time = vault_.Now(),
                    .result = "retired",
                    .policy = policy_.Get().hash(),
                    .details = Value::Object(),
                    .published = Value::Object({{"oldKey", ToHex(chain.key().PublicKey())},
                                                {"newKey", ToHex(next.PublicKey())}})};
    chain.Sign(receipt, chain.key());
    receipt.result = "adopted";
    chain.Sign(receipt, next);
    return ToHex(next.PublicKey());
  });
  vault_.LoadControls();
  return new_key;
}

std::optional<sql::Query> StoredReceipts::Correction(const ReceiptRow& row) {
  auto known = Result<std::pair<std::string, std::optional<Millis>>>::Of([&] {
    const Value receipt = Value::Parse(row.text);
    if (TextIn(receipt, "runId") != row.run_id) throw Damaged(ReceiptContext(row.number));
    return std::pair(OwnerOfReceipt(vault_, DetailsOf(row)), std::optional(TimeOfReceipt(receipt)));
  });
  // A damaged receipt gets no owner and no time, so that it stays for Verify to find.
  const auto [owner, time] =
      known.ok() ? known.value() : std::pair<std::string, std::optional<Millis>>();
  if (owner == row.owner && time == row.time) return std::nullopt;
  return sql::Query{
      .text =
          "UPDATE receipts SET owner = ?, time = ? WHERE number = ? AND length(sealed_details) > 0",
      .parameters = {owner, sql::ParameterOf(time), row.number}};
}

// The blanks commit together with the signed receipt that lists them, so that no reader ever finds
// a blank that the chain does not explain. The columns that select them are not signed, so they are
// checked first. Otherwise anyone who can write to the store could have any receipt blanked.
int64_t StoredReceipts::Blank(const sql::Query& which, const Reason& reason,
                              const std::function<void()>& between) {
  static constexpr int64_t kBlankedAtOnce = 1000;
  const sql::Query some =
      sql::Query(which).Add(" AND length(sealed_details) > 0").Limit(kBlankedAtOnce);
  int64_t blanked = 0;
  for (bool more = true; more; between()) {
    vault_.Write(true, [&](Transaction& transaction) {
      transaction.Want<ReceiptRow>(some);
      ChainEnd chain(vault_, transaction);
      const std::vector<ReceiptRow>& rows = transaction.Select<ReceiptRow>(some);
      more = std::ssize(rows) == kBlankedAtOnce;
      sql::Numbers numbers;
      for (const ReceiptRow& row : rows) {
        if (const auto correction = Correction(row)) {
          transaction.Change(*correction);
          more = true;
        } else {
          numbers.push_back(row.number);
        }
      }
      if (numbers.empty() && (more || blanked > 0 || reason.subject.empty())) return;
      blanked += std::ssize(numbers);
      std::ranges::sort(numbers);
      transaction.Change(
          {.text =
               "UPDATE receipts SET sealed_details = ?, owner = ?, time = NULL WHERE number {IN}",
           .parameters = {sql::Blob{""}, kNobody, numbers}});
      chain.Sign({.kind = Receipt::Kind::kErasure,
                  .time = vault_.Now(),
                  .result = reason.result,
                  .policy = policy_.Get().hash(),
                  .details = reason.details,
                  .published = ListOfBlanks(reason.subject, numbers)},
                 chain.key());
    });
  }
  return blanked;
}

}  // namespace runsdk::internal
