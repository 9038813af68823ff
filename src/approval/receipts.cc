#include "approval/receipts.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "base/model/arguments.h"
#include "base/model/shapes.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/value/parts.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

constexpr size_t kMaxArgumentBytes = 16384;

// In the order in which they are signed.
constexpr std::array<std::string_view, 11> kSigned{"number",   "time",        "kind",      "result",
                                                   "runId",    "call",        "function",  "policy",
                                                   "previous", "detailsHash", "sealedHash"};

ValueWriter Reopen(const Value& object) {
  ValueWriter out;
  out.BeginObject();
  object.ForEachMember(
      [&](std::string_view key, const Value& member) { out.Key(key).Append(member); });
  return out;
}

std::string HashOf(std::string_view bytes) { return ToHex(Sha256(bytes)); }

Link ParseHead(std::string_view head) {
  Link link;
  const auto read = std::from_chars(head.data(), head.data() + head.size(), link.number);
  const std::string_view rest(read.ptr, head.data() + head.size());
  const auto hash = rest.starts_with(':') ? FromHex(rest.substr(1)) : std::nullopt;
  if (read.ec != std::errc() || link.number < 0 || !hash || hash->size() != 32)
    throw Error(code::kInvalidOption,
                "a head is a number, a colon and 64 hexadecimal digits, as a report gives it");
  link.hash = ToHex(*hash);
  return link;
}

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
  out.Member("policy", receipt.policy).Member("previous", last.hash);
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

ChainCheck::ChainCheck(std::string_view key, std::string_view head)
    : key_(FromHex(TrimToken(key)).value_or("")) {
  if (!key.empty() && key_.size() != 32)
    throw Error(code::kInvalidOption, "a public key is 64 hexadecimal digits");
  if (!head.empty()) head_ = ParseHead(TrimToken(head));
}

void ChainCheck::AddStored(int64_t number, const std::string& run_id, const std::string& text,
                           const std::string& signature, const std::string& sealed_details) {
  auto sound = Result<bool>::Of([&] {
    const Value receipt = Value::Parse(text);
    return receipt["number"] == number && receipt["sealedHash"] == HashOf(sealed_details) &&
           receipt["runId"].As<std::optional<std::string>>().value_or("") == run_id;
  });
  Add(text, signature, sound.ok() && sound.value());
}

void ChainCheck::AddExported(std::string line) {
  std::map<std::string, Value, std::less<>> members;
  std::string signature;
  try {
    Value::Parse(std::move(line)).ForEachMember([&](std::string_view key, const Value& member) {
      members.emplace(key,
                      member.text().starts_with('"') ? Value(member.As<std::string>()) : member);
    });
    signature = members["signature"].As<std::string>();
  } catch (const Error&) {
    return Add("", "", false);
  }
  ValueWriter text;
  text.BeginObject();
  const bool details_fit = members["detailsHash"] == DigestOf(members["details"]);
  for (const std::string_view key : kSigned) {
    if (const auto member = members.extract(std::string(key)))
      text.Key(key).Append(member.mapped());
  }
  Add(std::string(text.EndObject().Finish().text()), signature, details_fit && members.size() == 2);
}

void ChainCheck::Add(const std::string& text, const std::string& signature, bool sound) {
  if (done()) return;
  const int64_t expected = last_.number + 1;
  const auto bytes = FromHex(signature);
  if (!bytes || ToHex(*bytes) != signature || !IsSignedBy(key_, text, *bytes)) {
    if (!problem_)
      Find(Kind::kAltered,
           expected == 1 ? "was altered, or signed with another key" : "was altered");
    return;
  }
  const Value receipt = Value::Parse(text);
  const auto number = receipt["number"].As<int64_t>();
  if (problem_) {
    if (number == expected) Find(Kind::kReordered, "is out of order: it stands after a later one");
    return;
  }
  if (number > expected) return Find(Kind::kMissing, "is missing");
  if (number < expected)
    return Find(Kind::kReordered, "is out of order: receipt " + std::to_string(number) +
                                      " stands again in its place");
  if (!sound) return Find(Kind::kAltered, "was altered");
  if (receipt["previous"] != last_.hash)
    return Find(
        Kind::kAltered,
        "does not follow from the one before: one of them is from another copy of the store");
  const Link link = LinkOf(number, text);
  if (head_ && head_->number == number && head_->hash != link.hash)
    return Find(Kind::kAltered,
                "is not that of the saved head: it, or one before it, was replaced");
  last_ = link;
}

void ChainCheck::Find(Kind kind, const std::string& what) {
  const int64_t number = last_.number + 1;
  problem_ = {
      .kind = kind, .receipt = number, .message = "receipt " + std::to_string(number) + " " + what};
}

AuditReport ChainCheck::Report() const {
  ChainCheck end = *this;
  if (!problem_ && head_ && head_->number > last_.number)
    end.Find(Kind::kMissing, "is missing: the trail was cut short, since the saved head is at " +
                                 std::to_string(head_->number));
  return {.receipts = last_.number,
          .head = std::to_string(last_.number) + ":" + last_.hash,
          .key = ToHex(key_),
          .problem = end.problem_};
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
