#include "approval/receipts.h"

#include <charconv>
#include <ctime>

#include "base/model/arguments.h"
#include "base/model/shapes.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/value/parts.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxArgumentBytes = 16384;

ValueWriter Reopen(const Value& object) {
  ValueWriter out;
  out.BeginObject();
  object.ForEachMember(
      [&](std::string_view key, const Value& member) { out.Key(key).Append(member); });
  return out;
}

std::string HashOf(std::string_view bytes) { return ToHex(Sha256(bytes)); }

}  // namespace

Link LinkOf(int64_t number, std::string_view text) {
  return {.number = number, .hash = HashOf(text)};
}

Value Abridge(const Value& arguments) {
  if (arguments.text().size() <= kMaxArgumentBytes) return arguments;
  return MapMembers(arguments, [](std::string_view, const Value& argument) {
    const std::string_view text = argument.text();
    if (text.size() <= kMaxArgumentBytes) return argument;
    return Value::Object({{"bytes", text.size()}, {"sha256", HashOf(text)}});
  });
}

Value Salted(const Value& details) {
  return Reopen(details).Member("salt", ToHex(RandomBytes(16))).EndObject().Finish();
}

std::string SignedText(const Receipt& receipt, const Link& last, std::string_view sealed_details) {
  ValueWriter out;
  out.BeginObject()
      .Member("number", last.number + 1)
      .Member("time", FormatTime(ToTime(receipt.time)));
  out.Member("kind", receipt.kind).Member("result", receipt.result);
  if (!receipt.run_id.empty()) out.Member("runId", receipt.run_id);
  if (receipt.call) out.Member("call", *receipt.call);
  if (!receipt.function.empty()) out.Member("function", receipt.function);
  out.Member("policy", receipt.policy);
  if (!receipt.published.is_undefined()) {
    receipt.published.ForEachMember(
        [&](std::string_view key, const Value& member) { out.Key(key).Append(member); });
  }
  out.Member("previous", last.hash);
  out.Member("detailsHash", DigestOf(receipt.details)).Member("sealedHash", HashOf(sealed_details));
  return std::string(out.EndObject().Finish().text());
}

Value WholeReceipt(const std::string& text, const std::string& signature, const Value& details) {
  return Reopen(Value::Parse(text))
      .Member("signature", signature)
      .Member("details", details)
      .EndObject()
      .Finish();
}

Value ListOfBlanks(const std::string& subject, const std::vector<int64_t>& numbers) {
  std::vector<std::vector<int64_t>> ranges;
  for (const int64_t number : numbers) {
    if (ranges.empty() || ranges.back()[1] != number - 1) ranges.push_back({number, number});
    ranges.back()[1] = number;
  }
  ValueWriter out;
  out.BeginObject();
  if (!subject.empty()) out.Member("subject", subject);
  return out.Member("blanked", ranges).EndObject().Finish();
}

Millis TimeOfReceipt(const Value& receipt) {
  const auto text = receipt["time"].As<std::string>();
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  Millis fraction = 0;
  if (rest != nullptr && *rest == '.')
    std::from_chars(rest + 1, text.data() + text.size(), fraction);
  return (timegm(&parts) * 1000) + fraction;
}

Receipt ReceiptOfDecision(const RequestStanding& standing, const TimedDecision* decided,
                          Millis time) {
  const Request& request = standing.request;
  ValueWriter out;
  out.BeginObject()
      .Member("principal", request.principal)
      .Member("roles", request.roles)
      .Member("scope", request.scope);
  out.Member("effect", standing.effect).Member("arguments", Abridge(request.arguments));
  out.Member("request", request.id)
      .Member("requestKind", request.kind)
      .Member("summary", request.summary);
  out.Member("rules", request.rules)
      .Member("overBudget", request.over_budget)
      .Key("approvers")
      .BeginArray();
  for (const Approvers& approvers : request.approvers) out.Append(ShapeOf(approvers));
  out.EndArray();
  if (decided != nullptr) {
    const Decision& decision = decided->decision;
    Scrubber secrets;
    for (const Value& args : {request.args, decision.args}) secrets.Learn(args, standing.secrets);
    out.Member("by", decision.by)
        .Member("byRoles", decision.roles)
        .Member("reason", secrets.Scrub(decision.reason));
    out.Member("edited", !decision.args.is_undefined()).Member("settled", standing.settled());
    if (!decided->grant.empty()) out.Member("grant", decided->grant);
  }
  return {.kind = Receipt::Kind::kDecision,
          .time = time,
          .result = std::string(decided != nullptr ? NameOf(decided->decision.action) : "expired"),
          .run_id = request.run_id,
          .call = request.plan ? std::nullopt : std::optional(standing.call),
          .function = request.function,
          .policy = request.policy,
          .details = out.EndObject().Finish()};
}

}  // namespace runsdk::internal
