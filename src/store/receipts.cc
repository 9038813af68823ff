#include "store/receipts.h"

#include "approval/receipts.h"
#include "base/text/encoding.h"

namespace runsdk::internal {
namespace {

std::string ReceiptContext(int64_t number) { return "receipt " + std::to_string(number); }

}  // namespace

void StoredReceipts::Append(Receipt receipt) {
  const Vault::ReceiptKeys& keys = vault_.receipt_keys();
  const std::optional<ReceiptRow>& before = vault_.store().LastReceipt();
  const Link last = before ? LinkOf(before->number, before->text) : Link();
  if (receipt.policy.empty()) receipt.policy = policy_.Get().hash();
  receipt.details = Salted(receipt.details);
  ReceiptRow row{.number = last.number + 1, .run_id = receipt.run_id};
  row.sealed_details = keys.sealing.Seal(ReceiptContext(row.number), receipt.details.text());
  row.text = SignedText(receipt, last, row.sealed_details);
  row.signature = ToHex(keys.signing.Sign(row.text));
  vault_.store().AppendReceipt(row);
}

std::vector<Value> StoredReceipts::Read(const ReceiptQuery& query) {
  CheckPageLimit(query.limit);
  const auto rows = vault_.Read([&] { return vault_.store().ReadReceipts(query); });
  std::vector<Value> receipts;
  receipts.reserve(rows.size());
  for (const ReceiptRow& row : rows) {
    const Value details =
        Vault::Open(vault_.receipt_keys().sealing, ReceiptContext(row.number), row.sealed_details);
    auto whole = Result<Value>::Of([&] { return WholeReceipt(row.text, row.signature, details); });
    if (!whole.ok()) throw Damaged(ReceiptContext(row.number));
    receipts.push_back(whole.value());
  }
  return receipts;
}

}  // namespace runsdk::internal
