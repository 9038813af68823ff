// The methods of Runtime that are about policy, grants, revocations and receipts.

#include "approval/prover.h"
#include "approval/suggester.h"
#include "approval/trial.h"
#include "base/text/encoding.h"
#include "runsdk/runtime.h"
#include "runtime/core.h"
#include "runtime/oversight/audit.h"
#include "runtime/oversight/explain.h"
#include "runtime/oversight/revoke.h"

namespace runsdk {

using internal::Services;
using internal::Stored;

void Runtime::SetPolicy(Policy policy) { core_->policy().Set(std::move(policy)); }

void Runtime::ReloadPolicy() { core_->policy().Reload(); }

Policy Runtime::policy() const { return core_->policy().Get(); }

Explanation Runtime::ExplainPolicy(const PolicyCall& call, const std::optional<Policy>& policy,
                                   const std::any& context) const {
  return internal::Explain(policy.value_or(core_->policy().Get()), *core_->Functions(), call,
                           context);
}

void Runtime::Grants(GrantQuery query, Callback<std::vector<Grant>> done) {
  const std::optional<std::string> scope = query.scope;
  core_->UseStore(std::move(done), scope,
                  [query = std::move(query)](Stored& stored) { return stored.grants.List(query); });
}

void Runtime::RevokeGrant(std::string id, Withdrawal withdrawal, Callback<Grant> done) {
  const std::optional<std::string> scope = withdrawal.scope;
  core_->UseStore(std::move(done), scope,
                  [id = std::move(id), withdrawal = std::move(withdrawal)](Stored& stored) {
                    return stored.grants.Revoke(id, withdrawal);
                  });
}

void Runtime::Revoke(Revocation revocation, Callback<Revocation> done) {
  core_->Submit(std::move(done), [&](const Callback<Revocation>& safe) {
    return [&services = core_->services(), revocation = std::move(revocation), safe] {
      services.RunUrgentChore<Revocation>(
          [revocation](Services& same) { return internal::Revoke(same, revocation); }, safe);
    };
  });
}

void Runtime::Revocations(Access access, Callback<std::vector<Revocation>> done) {
  const std::optional<std::string> scope = access.scope;
  core_->UseStore(std::move(done), scope, [access = std::move(access)](Stored& stored) {
    return stored.revocations.List(access);
  });
}

void Runtime::Restore(std::string id, Withdrawal withdrawal, Callback<Revocation> done) {
  const std::optional<std::string> scope = withdrawal.scope;
  core_->UseStore(std::move(done), scope,
                  [id = std::move(id), withdrawal = std::move(withdrawal)](Stored& stored) {
                    return stored.revocations.Restore(id, withdrawal);
                  });
}

void Runtime::Receipts(ReceiptQuery query, Callback<std::vector<Value>> done) {
  core_->UseStore(std::move(done), std::nullopt, [query = std::move(query)](Stored& stored) {
    stored.receipts.CatchUp();
    return stored.receipts.Read(query);
  });
}

void Runtime::PublicKey(Callback<std::string> done) {
  core_->UseStore(std::move(done), std::nullopt, [](Stored& stored) {
    return internal::ToHex(stored.vault.LoadControls()->SigningKeyOrThrow().PublicKey());
  });
}

void Runtime::RotateSigningKey(Callback<std::string> done) {
  core_->UseStore(std::move(done), std::nullopt,
                  [](Stored& stored) { return stored.receipts.RotateKey(); });
}

void Runtime::Replay(std::string run_id, Access access, Callback<ReplayReport> done) {
  core_->Submit(std::move(done), [&](const Callback<ReplayReport>& safe) {
    return [&runner = core_->runner(), run_id = std::move(run_id), access = std::move(access),
            safe] { runner.Replay(run_id, access, {}, safe); };
  });
}

void Runtime::TestPolicy(Policy policy, Callback<PolicyTest> done) {
  core_->RunInBackground(std::move(done), [policy = std::move(policy)](Services& services) {
    internal::Trial trial(PolicyAccess::RequireRules(policy));
    internal::ForEachReceipt(services, [&](const Value& receipt) { trial.Add(receipt); });
    return trial.result();
  });
}

void Runtime::SuggestPolicy(SuggestOptions options, Callback<std::string> done) {
  core_->RunInBackground(std::move(done), [options](Services& services) {
    internal::Suggester suggester(options);
    internal::ForEachReceipt(services, [&](const Value& receipt) { suggester.Add(receipt); });
    return suggester.Draft();
  });
}

void Runtime::VerifyAudit(AuditOptions options, Callback<AuditReport> done) {
  core_->RunInBackground(std::move(done), [options = std::move(options)](Services& services) {
    return internal::Verify(services, options);
  });
}

void Runtime::CheckPolicy(Policy policy, Policy boundary, Callback<PolicyCheck> done) {
  core_->RunInBackground(std::move(done), [policy = std::move(policy),
                                           boundary = std::move(boundary)](Services& services) {
    return internal::Prove(PolicyAccess::RequireRules(policy), PolicyAccess::RequireRules(boundary),
                           services.closing());
  });
}

std::future<std::vector<Grant>> Runtime::Grants(GrantQuery query) {
  return core_->Promise(this, &Runtime::Grants, std::move(query));
}

std::future<Grant> Runtime::RevokeGrant(std::string id, Withdrawal withdrawal) {
  return core_->Promise(this, &Runtime::RevokeGrant, std::move(id), std::move(withdrawal));
}

std::future<Revocation> Runtime::Revoke(Revocation revocation) {
  return core_->Promise(this, &Runtime::Revoke, std::move(revocation));
}

std::future<std::vector<Revocation>> Runtime::Revocations(Access access) {
  return core_->Promise(this, &Runtime::Revocations, std::move(access));
}

std::future<Revocation> Runtime::Restore(std::string id, Withdrawal withdrawal) {
  return core_->Promise(this, &Runtime::Restore, std::move(id), std::move(withdrawal));
}

std::future<std::vector<Value>> Runtime::Receipts(ReceiptQuery query) {
  return core_->Promise(this, &Runtime::Receipts, std::move(query));
}

std::future<std::string> Runtime::PublicKey() { return core_->Promise(this, &Runtime::PublicKey); }

std::future<std::string> Runtime::RotateSigningKey() {
  return core_->Promise(this, &Runtime::RotateSigningKey);
}

std::future<ReplayReport> Runtime::Replay(std::string run_id, Access access) {
  return core_->Promise(this, &Runtime::Replay, std::move(run_id), std::move(access));
}

std::future<PolicyTest> Runtime::TestPolicy(Policy policy) {
  return core_->Promise(this, &Runtime::TestPolicy, std::move(policy));
}

std::future<std::string> Runtime::SuggestPolicy(SuggestOptions options) {
  return core_->Promise(this, &Runtime::SuggestPolicy, options);
}

std::future<AuditReport> Runtime::VerifyAudit(AuditOptions options) {
  return core_->Promise(this, &Runtime::VerifyAudit, std::move(options));
}

std::future<PolicyCheck> Runtime::CheckPolicy(Policy policy, Policy boundary) {
  return core_->Promise(this, &Runtime::CheckPolicy, std::move(policy), std::move(boundary));
}

}  // namespace runsdk
