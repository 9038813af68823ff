#include "approval/chain_check.h"

#include <array>
#include <charconv>
#include <vector>

#include "base/model/arguments.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"

namespace runsdk::internal {
namespace {

// In the order in which they are signed.
constexpr std::array<std::string_view, 15> kSigned{
    "number",  "time",    "kind",   "result", "runId",    "call",        "function",  "policy",
    "subject", "blanked", "oldKey", "newKey", "previous", "detailsHash", "sealedHash"};

using Ranges = std::vector<std::vector<int64_t>>;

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

ChainCheck::ChainCheck(std::string_view trusted_key, std::string_view first_key,
                       std::string_view head)
    : trusted_key_(FromHex(TrimToken(trusted_key)).value_or("")),
      key_(FromHex(TrimToken(first_key)).value_or("")) {
  if (!trusted_key.empty() && trusted_key_.size() != 32)
    throw Error(code::kInvalidOption, "a public key is 64 hexadecimal digits");
  if (!head.empty()) head_ = ParseHead(TrimToken(head));
}

void ChainCheck::AddStored(int64_t number, const std::string& run_id, const std::string& text,
                           const std::string& signature, const std::string& sealed_details) {
  auto sound = Result<bool>::Of([&] {
    const Value receipt = Value::Parse(text);
    return receipt["number"] == number &&
           (sealed_details.empty() || receipt["sealedHash"] == ToHex(Sha256(sealed_details))) &&
           receipt["runId"].As<std::optional<std::string>>().value_or("") == run_id;
  });
  if (!sound.ok() || !sound.value()) return Add(text, signature, Details::kAltered);
  Add(text, signature, sealed_details.empty() ? Details::kBlank : Details::kSound);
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
    if (!problem_) Find(Kind::kAltered, "was altered: its line is not a signed JSON object");
    return;
  }
  ValueWriter text;
  text.BeginObject();
  Details details = IsBlank(members["details"]) ? Details::kBlank : Details::kAltered;
  if (members["detailsHash"] == DigestOf(members["details"])) details = Details::kSound;
  for (const std::string_view key : kSigned) {
    const auto member = members.extract(std::string(key));
    if (!member) continue;
    // The list is written anew, since a tool may have added white space to it.
    auto ranges = Result<Value>::Of(
        [&] { return key == "blanked" ? Value(member.mapped().As<Ranges>()) : member.mapped(); });
    text.Key(key).Append(ranges.ok() ? ranges.value() : member.mapped());
  }
  Add(std::string(text.EndObject().Finish().text()), signature,
      members.size() == 2 ? details : Details::kAltered);
}

void ChainCheck::Add(const std::string& text, const std::string& signature, Details details) {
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
  if (details == Details::kAltered) return Find(Kind::kAltered, "was altered");
  if (receipt["previous"] != last_.hash)
    return Find(
        Kind::kAltered,
        "does not follow from the one before: one of them is from another copy of the store");
  const Link link = LinkOf(number, text);
  if (head_ && head_->number == number && head_->hash != link.hash)
    return Find(Kind::kAltered,
                "is not that of the saved head: it, or one before it, was replaced");
  if (details == Details::kBlank) unlisted_.emplace(number, last_.hash);
  last_ = link;
  Follow(receipt);
}

// Acts on what a valid receipt says about the chain itself.
void ChainCheck::Follow(const Value& receipt) {
  met_trusted_key_ = met_trusted_key_ || key_ == trusted_key_;
  if (receipt["kind"] == Receipt::Kind::kKey)
    key_ = FromHex(receipt["newKey"].As<std::string>()).value_or("");
  if (receipt["kind"] != Receipt::Kind::kErasure) return;
  for (const std::vector<int64_t>& range : receipt["blanked"].As<Ranges>()) {
    if (range.at(0) <= range.at(1))
      unlisted_.erase(unlisted_.lower_bound(range[0]), unlisted_.upper_bound(range[1]));
  }
}

void ChainCheck::Find(Kind kind, const std::string& what) {
  const int64_t number = last_.number + 1;
  problem_ = {
      .kind = kind, .receipt = number, .message = "receipt " + std::to_string(number) + " " + what};
}

AuditReport ChainCheck::Report() const {
  ChainCheck end = *this;
  if (last_.number > 0 && !met_trusted_key_) {
    end.last_ = {};
    end.Find(Kind::kAltered, "was altered, or signed with another key");
  } else if (!problem_ && head_ && head_->number > last_.number) {
    end.Find(Kind::kMissing, "is missing: the trail was cut short, since the saved head is at " +
                                 std::to_string(head_->number));
  } else if (!problem_ && !unlisted_.empty()) {
    end.last_ = {.number = unlisted_.begin()->first - 1, .hash = unlisted_.begin()->second};
    end.Find(Kind::kAltered, "was altered: its details are gone, and no erasure lists it");
  }
  return {.receipts = end.last_.number,
          .head = std::to_string(end.last_.number) + ":" + end.last_.hash,
          .key = ToHex(met_trusted_key_ ? key_ : trusted_key_),
          .problem = end.problem_};
}

}  // namespace runsdk::internal
