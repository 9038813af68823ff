#include "store/grants.h"

#include "base/model/decimals.h"
#include "base/text/utf8.h"
#include "store/owners.h"

namespace runsdk::internal {
namespace {

std::string GrantContext(const std::string& id) { return ContextOf(Sealed::kGrant, id); }

sql::Query LiveGrants(Millis now) {
  return {.text = "WHERE live = 1 AND (expires_at IS NULL OR expires_at > ?)", .parameters = {now}};
}

sql::Query GrantsOf(const Transaction& transaction, const std::array<std::string, 4>& holders) {
  return LiveGrants(transaction.began())
      .Add(" AND holder {IN} ORDER BY holder, place", {sql::Texts(holders.begin(), holders.end())});
}

}  // namespace

std::vector<Grant> StoredGrants::List(const GrantQuery& query) {
  const sql::Query usable =
      LiveGrants(vault_.Now())
          .Add(
              " AND (run_id = '' OR EXISTS (SELECT 1 FROM runs WHERE runs.id = "
              "grants.run_id AND ended_at IS NULL)) ORDER BY place");
  std::vector<Grant> grants;
  for (const GrantRow& row : vault_.store().Select<GrantRow>(usable)) {
    Grant grant = Open(row).grant;
    if (query.scope.value_or(grant.scope) == grant.scope &&
        query.principal.value_or(grant.principal) == grant.principal)
      grants.push_back(std::move(grant));
  }
  return grants;
}

Grant StoredGrants::Revoke(const std::string& id, const Withdrawal& withdrawal) {
  return vault_.Write(true, [&](Transaction& transaction) {
    transaction.Want<GrantRow>(id);
    transaction.Fetch();
    std::optional<GrantRow> row = transaction.Get<GrantRow>(id);
    if (!row)
      throw Error(code::kUnknownGrant, "there is no grant " + Excerpt(id, 100) + " in this store");
    const GrantRecord record = Open(*row);
    const Grant& grant = record.grant;
    CheckScope({.scope = withdrawal.scope}, grant.scope, "grant");
    if (std::exchange(row->live, false)) {
      Save(transaction, *row, record);
      WriteReceipt(transaction, grant, "revoked", Excerpt(withdrawal.by, 1024), grant.run_id);
    }
    return grant;
  });
}

void StoredGrants::Give(Transaction& transaction, const GrantRecord& record,
                        const std::string& run_id) {
  const Grant& grant = record.grant;
  const int64_t used = transaction.Get<GrantRow>(grant.id).value_or(GrantRow()).used;
  Save(transaction,
       {.id = grant.id,
        .run_id = grant.run_id,
        .holder = HolderOf(record),
        .used = used,
        .live = used < grant.max_calls,
        .expires_at = grant.expires_at ? std::optional(ToMillis(*grant.expires_at)) : std::nullopt},
       record);
  WriteReceipt(transaction, grant, "given", grant.by.back(), run_id);
}

void StoredGrants::WantCovering(Transaction& transaction, const Caller& caller,
                                const Assessment& assessment) {
  transaction.Want<GrantRow>(GrantsOf(transaction, HoldersFor(caller, assessment.digest)));
}

std::optional<GrantOffer> StoredGrants::Covering(Transaction& transaction, const Caller& caller,
                                                 const Assessment& assessment) {
  const auto holders = HoldersFor(caller, assessment.digest);
  const std::vector<GrantRow>& rows = transaction.Select<GrantRow>(GrantsOf(transaction, holders));
  for (const std::string& holder : holders) {
    for (const GrantRow& row : rows) {
      if (row.holder != holder) continue;
      const GrantRecord record = Open(row);
      if (record.version == assessment.version &&
          std::ranges::includes(record.labels, assessment.labels) &&
          GrantBounds(record).Cover(
              WithDecimalsAsNumbers(assessment.arguments, assessment.decimals),
              assessment.digest) &&
          Satisfy(record.deciders, assessment.judgment.approvers, caller.principal) &&
          !IsBarred(transaction, record, caller)) {
        return GrantOffer{.id = row.id, .deciders = record.deciders};
      }
    }
  }
  return std::nullopt;
}

bool StoredGrants::Use(Transaction& transaction, const std::string& id, const Caller& caller) {
  std::optional<GrantRow> row = transaction.Get<GrantRow>(id);
  if (!row || !row->live || (row->expires_at && *row->expires_at <= vault_.Now())) return false;
  GrantRecord record = Open(*row);
  if (IsBarred(transaction, record, caller)) return false;
  row->live = ++row->used < record.grant.max_calls;
  Save(transaction, std::move(*row), std::move(record));
  return true;
}

void StoredGrants::Save(Transaction& transaction, GrantRow row, GrantRecord record) {
  record.grant.used_calls = 0;
  row.sealed = vault_.Seal(GrantContext(row.id), record);
  row.owner = OwnerOf(record.grant);
  transaction.Put(std::move(row));
}

std::string StoredGrants::OwnerOf(const Grant& grant) {
  return HashOfOwner(vault_, {.scope = grant.scope, .principal = grant.principal});
}

GrantRecord StoredGrants::Open(const GrantRow& row) const {
  auto record = vault_.Unseal<GrantRecord>(GrantContext(row.id), row.sealed);
  const auto expiry = row.expires_at ? std::optional(ToTime(*row.expires_at)) : std::nullopt;
  if (row.holder != HolderOf(record) || expiry != record.grant.expires_at)
    throw Damaged(GrantContext(row.id));
  record.grant.used_calls = row.used;
  return record;
}

bool StoredGrants::IsBarred(Transaction& transaction, const GrantRecord& record,
                            const Caller& caller) {
  return std::ranges::any_of(record.grant.by, [&](const auto& by) {
    return revocations_.RevokesPerson(transaction, by, caller);
  });
}

void StoredGrants::WriteReceipt(Transaction& transaction, const Grant& grant, const char* result,
                                const Value& by, const std::string& run_id) {
  receipts_.Append(transaction, {.kind = Receipt::Kind::kGrant,
                                 .time = vault_.Now(),
                                 .result = result,
                                 .run_id = run_id,
                                 .function = grant.function,
                                 .details = Value::Object({{"principal", grant.principal},
                                                           {"scope", grant.scope},
                                                           {"by", by},
                                                           {"grant", grant.ToValue()}})});
}

}  // namespace runsdk::internal
