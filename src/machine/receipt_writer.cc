#include "machine/receipt_writer.h"

#include "approval/receipts.h"

namespace runsdk::internal {

void ReceiptWriter::OnVerdict(uint32_t call, const Assessment& assessment,
                              const GateResult& gate_result, Millis now,
                              std::optional<Preconditions> preconditions) {
  // A call whose arguments failed their check never reached the policy, so it has no verdict.
  if (!config_.stored || assessment.policy.empty()) return;
  const Ledger& ledger = recorder_.ledger();
  const CallState& state = ledger.calls()[call];
  policies_[call] = assessment.policy;
  ValueWriter out =
      BeginDetails(call, assessment.effect.value_or(config_.functions[state.made.function].effect));
  if (!assessment.labels.empty()) out.Member("labels", assessment.labels);
  out.Member("arguments", Abridge(assessment.arguments))
      .Member("ruled", gate_result.ruled)
      .Member("own", assessment.own);
  out.Member("rules", gate_result.judgment.rules);
  out.Member("reason", ledger.Scrub(gate_result.failure ? gate_result.failure->message
                                                        : gate_result.judgment.reason));
  if (!state.request.empty()) out.Member("request", state.request);
  if (assessment.revoked) out.Member("revoked", true);
  if (assessment.review) out.Member("review", assessment.review->kind);
  if (ledger.history().previewing) out.Member("preview", true);
  if (gate_result.authorized) {
    const Authority& authority = gate_result.authorized->authority();
    out.Member("basis", authority.basis).Member("by", NamesOf(authority.deciders));
    if (!authority.grant.empty()) out.Member("grant", authority.grant);
  }
  const char* result = gate_result.authorized ? "allow" : "ask";
  if (gate_result.failure) result = "deny";
  if (state.status == CallStatus::kSimulated) result = "simulated";
  recorder_.Attach(ReceiptOf(call, Receipt::Kind::kVerdict, result, now, out),
                   std::move(preconditions));
}

void ReceiptWriter::OnEffect(uint32_t call, Millis now,
                             std::optional<Preconditions> preconditions) {
  const Ledger& ledger = recorder_.ledger();
  const CallState& state = ledger.calls()[call];
  if (!config_.stored || state.effect.value_or(Effect::kRead) == Effect::kRead) return;
  const SecretPlaces& secrets = SecretsOf(ledger.header(), ledger.FunctionOf(state));
  ValueWriter out = BeginDetails(call, *state.effect);
  out.Member("arguments", Abridge(ShownArguments(config_.functions[state.made.function].names,
                                                 secrets, state.args)));
  out.Member("idempotencyKey",
             IdempotencyKey(ledger.header(), state.made.continues.value_or(call), state.Wanted()));
  if (state.error) out.Member("error", state.error->code);
  CallStatus status = state.open() ? CallStatus::kUnknown : state.status;
  if (state.committed) status = CallStatus::kSucceeded;
  recorder_.Attach(ReceiptOf(call, Receipt::Kind::kEffect, NameOf(status), now, out),
                   std::move(preconditions));
}

void ReceiptWriter::OnExpiry(const std::string& request_id, Millis time) {
  if (config_.stored)
    recorder_.Attach(
        ReceiptOfDecision(recorder_.ledger().requests().at(request_id), nullptr, time));
}

ValueWriter ReceiptWriter::BeginDetails(uint32_t call, Effect effect) const {
  const Header& header = recorder_.ledger().header();
  const CallState& state = recorder_.ledger().calls()[call];
  ValueWriter out;
  out.BeginObject().Member("application", header.application).Member("principal", header.principal);
  out.Member("roles", header.roles).Member("scope", header.scope).Member("line", state.made.line);
  out.Member("effect", effect);
  if (state.made.continues) out.Member("continues", *state.made.continues);
  return out;
}

Receipt ReceiptWriter::ReceiptOf(uint32_t call, Receipt::Kind kind, std::string_view result,
                                 Millis now, ValueWriter& details) {
  const Ledger& ledger = recorder_.ledger();
  return {.kind = kind,
          .time = now,
          .result = std::string(result),
          .run_id = ledger.header().run_id,
          .call = call,
          .function = ledger.FunctionOf(ledger.calls()[call]),
          .policy = policies_[call],
          .details = details.EndObject().Finish()};
}

}  // namespace runsdk::internal
