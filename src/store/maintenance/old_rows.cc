#include "store/maintenance/old_rows.h"

#include "store/owners.h"

namespace runsdk::internal {
namespace {

constexpr int64_t kOldRowsAtOnce = 100;

}  // namespace

void AttributeOldRuns(Stored& stored, const CheckOpen& check_open) {
  Vault& vault = stored.vault;
  for (std::string after;; check_open()) {
    const auto runs = vault.store().Select<RunRow>(
        sql::Query{.text = "WHERE principal = ''"}.Page(RunRow::kTable, after, kOldRowsAtOnce));
    if (runs.empty()) return;
    after = runs.back().id;
    std::vector<Result<Header>> headers = ReadHeaders(vault, runs);
    std::erase_if(headers, [](const Result<Header>& header) { return !header.ok(); });
    if (headers.empty()) continue;
    vault.Write(false, [&](Transaction& transaction) {
      for (Result<Header>& header : headers) {
        transaction.Want<RunRow>(header.value().run_id);
        transaction.Change({.text = "UPDATE runs SET principal = ? WHERE id = ?",
                            .parameters = {HashOfPrincipal(vault, header.value().principal),
                                           header.value().run_id}});
      }
      transaction.Fetch();
    });
  }
}

void AttributeOldGrants(Stored& stored, const CheckOpen& check_open) {
  for (std::string after;; check_open()) {
    const auto grants = stored.vault.store().Select<GrantRow>(
        {.text = "WHERE owner = '' AND id > ? ORDER BY id LIMIT ?",
         .parameters = {after, kOldRowsAtOnce}});
    if (grants.empty()) return;
    after = grants.back().id;
    stored.vault.Write(false, [&](Transaction& transaction) {
      for (const GrantRow& row : grants) {
        auto owner = Result<std::string>::Of([&] { return stored.grants.OwnerOf(row); });
        if (!owner.ok()) continue;
        transaction.Want<GrantRow>(row.id);
        transaction.Change({.text = "UPDATE grants SET owner = ? WHERE id = ?",
                            .parameters = {owner.value(), row.id}});
      }
      transaction.Fetch();
    });
  }
}

void AttributeOldReceipts(Stored& stored, const CheckOpen& check_open) {
  Vault& vault = stored.vault;
  for (int64_t after = 0;; check_open()) {
    const auto rows = vault.store().Select<ReceiptRow>(
        {.text = "WHERE owner = '' AND number > ? ORDER BY number LIMIT ?",
         .parameters = {after, 10 * kOldRowsAtOnce}});
    if (rows.empty()) return;
    after = rows.back().number;
    std::vector<sql::Query> updates;
    for (const ReceiptRow& row : rows) {
      if (auto correction = stored.receipts.Correction(row))
        updates.push_back(std::move(*correction));
    }
    if (updates.empty()) continue;
    vault.Write(false, [&](Transaction& transaction) {
      transaction.Lock(LockKind::kChain, "");
      transaction.Fetch();
      for (const sql::Query& update : updates) transaction.Change(update);
    });
  }
}

}  // namespace runsdk::internal
