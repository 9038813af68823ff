#include "store/grants.h"

#include "base/model/decimals.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

std::string GrantContext(const std::string& id) { return ContextOf(Sealed::kGrant, id); }

}  // namespace

std::vector<Grant> StoredGrants::List(const GrantQuery& query) {
  const auto goes_on = [&](const std::string& run_id) {
    const std::optional<RunRow> run = vault_.store().FindRun(run_id);
    return run && !run->ended_at;
  };
  std::vector<Grant> grants;
  vault_.Read([&] {
    for (const GrantRow& row : vault_.store().LiveGrants(std::nullopt, vault_.Now())) {
      Grant grant = Open(row).grant;
      if (query.scope.value_or(grant.scope) != grant.scope ||
          query.principal.value_or(grant.principal) != grant.principal)
        continue;
      if (grant.run_id.empty() || goes_on(grant.run_id)) grants.push_back(std::move(grant));
    }
  });
  return grants;
}

Grant StoredGrants::Revoke(const std::string& id, const Withdrawal& withdrawal) {
  Grant grant;
  vault_.Write(true, [&] {
    std::optional<GrantRow> row = vault_.store().FindGrant(id);
    if (!row)
      throw Error(code::kUnknownGrant, "there is no grant " + Excerpt(id, 100) + " in this store");
    grant = Open(*row).grant;
    CheckScope({.scope = withdrawal.scope}, grant.scope, "grant");
    if (!std::exchange(row->live, false)) return;
    vault_.store().PutGrant(*row);
    WriteReceipt(grant, "revoked", Excerpt(withdrawal.by, 1024), grant.run_id);
  });
  return grant;
}

void StoredGrants::Give(const GrantRecord& record, const std::string& run_id) {
  const Grant& grant = record.grant;
  const int64_t used = vault_.store().FindGrant(grant.id).value_or(GrantRow()).used;
  vault_.store().PutGrant(
      {.id = grant.id,
       .run_id = grant.run_id,
       .holder = HolderOf(record),
       .used = used,
       .live = used < grant.max_calls,
       .expires_at = grant.expires_at ? std::optional(ToMillis(*grant.expires_at)) : std::nullopt,
       .sealed = vault_.Seal(GrantContext(grant.id), record)});
  WriteReceipt(grant, "given", grant.by.back(), run_id);
}

std::optional<GrantOffer> StoredGrants::Covering(const Caller& caller,
                                                 const Assessment& assessment) {
  for (const std::string& holder : HoldersFor(caller, assessment.digest)) {
    for (const GrantRow& row : vault_.store().LiveGrants(holder, vault_.Now())) {
      const GrantRecord record = Open(row);
      if (record.version == assessment.version &&
          std::ranges::includes(record.labels, assessment.labels) &&
          GrantBounds(record).Cover(
              WithDecimalsAsNumbers(assessment.arguments, assessment.decimals),
              assessment.digest) &&
          Satisfy(record.deciders, assessment.judgment.approvers, caller.principal) &&
          !IsBarred(record, caller)) {
        return GrantOffer{.id = row.id, .deciders = record.deciders};
      }
    }
  }
  return std::nullopt;
}

bool StoredGrants::Use(const std::string& id, const Caller& caller) {
  std::optional<GrantRow> row = vault_.store().FindGrant(id);
  if (!row || !row->live || (row->expires_at && *row->expires_at <= vault_.Now())) return false;
  const GrantRecord record = Open(*row);
  if (IsBarred(record, caller)) return false;
  row->live = ++row->used < record.grant.max_calls;
  vault_.store().PutGrant(*row);
  return true;
}

GrantRecord StoredGrants::Open(const GrantRow& row) const {
  auto record = vault_.Unseal<GrantRecord>(GrantContext(row.id), row.sealed);
  const auto expiry = row.expires_at ? std::optional(ToTime(*row.expires_at)) : std::nullopt;
  if (row.holder != HolderOf(record) || expiry != record.grant.expires_at)
    throw Damaged(GrantContext(row.id));
  record.grant.used_calls = row.used;
  return record;
}

bool StoredGrants::IsBarred(const GrantRecord& record, const Caller& caller) {
  return std::ranges::any_of(
      record.grant.by, [&](const auto& by) { return revocations_.RevokesPerson(by, caller); });
}

void StoredGrants::WriteReceipt(const Grant& grant, const char* result, const Value& by,
                                const std::string& run_id) {
  receipts_.Append({.kind = Receipt::Kind::kGrant,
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
