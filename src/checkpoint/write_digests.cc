#include "checkpoint/write_digests.h"

#include <algorithm>
#include <charconv>

#include "base/model/arguments.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/identifier.h"
#include "base/value/parts.h"
#include "runsdk/text.h"

namespace runsdk::internal {
namespace {

Value WithoutUndefined(const Value& value) {
  if (value.text().find("undefined") == std::string_view::npos) return value;
  if (value.kind() == Value::Kind::kArray)
    return MapElements(value, [](size_t, const Value& part) { return WithoutUndefined(part); });
  if (value.kind() != Value::Kind::kObject) return value;
  ValueWriter out;
  out.BeginObject();
  value.ForEachMember([&](std::string_view key, const Value& member) {
    if (!member.is_undefined()) out.Key(key).Append(WithoutUndefined(member));
  });
  return out.EndObject().Finish();
}

std::string WriteDigest(const std::string& function, const Value& args) {
  // A value that refers to itself cannot be taken apart.
  auto plain = Result<Value>::Of([&] {
    auto list = WithoutUndefined(args).As<std::vector<Value>>();
    while (!list.empty() && list.back().is_undefined()) list.pop_back();
    return Value(list);
  });
  return ToHex(Sha256(CallDigest(function, plain.ok() ? plain.value() : args)).substr(0, 16));
}

// The script's clock stands still in a turn, so it only ever shows the time of one of the turns.
// Each such time, in milliseconds or in ISO 8601, becomes the same placeholder.
Value WithoutClockReadings(const Value& args, const std::vector<entry::Turn>& turns) {
  static constexpr std::string_view kMillis = "1000000000000";
  static constexpr std::string_view kIso = "2001-01-01T00:00:00.000Z";
  const auto iso_of = [](const entry::Turn& turn) {
    std::string iso = FormatTime(ToTime(turn.time));
    if (turn.time % 1000 == 0) iso.insert(iso.size() - 1, ".000");
    return iso;
  };
  std::string text(args.text());
  for (size_t at = 0; at + kMillis.size() <= text.size(); ++at) {
    if (!IsDigit(text[at]) || (at > 0 && IsDigit(text[at - 1]))) continue;
    Millis millis = 0;
    const char* end = std::from_chars(&text[at], text.data() + text.size(), millis).ptr;
    const auto digits = static_cast<size_t>(end - &text[at]);
    if (digits == kMillis.size() &&
        std::ranges::binary_search(turns, millis, {}, &entry::Turn::time))
      text.replace(at, kMillis.size(), kMillis);
    if (digits == 4 && *end == '-' &&
        std::ranges::binary_search(turns, text.substr(at, kIso.size()), {}, iso_of))
      text.replace(at, kIso.size(), kIso);
  }
  if (text == args.text()) return args;
  // Two keys may have become one.
  auto parsed = Result<Value>::Of([&] { return Value::Parse(std::move(text)); });
  return parsed.ok() ? parsed.value() : args;
}

}  // namespace

std::vector<std::string> WriteDigests(const Ledger& ledger, const std::string& function,
                                      const std::vector<Value>& forms) {
  std::vector<Value> distinct;
  const auto add = [&](const Value& form) {
    if (!form.is_undefined() && std::ranges::find(distinct, form) == distinct.end())
      distinct.push_back(form);
  };
  std::ranges::for_each(forms, add);
  for (const Value& form : std::vector(distinct)) add(WithoutClockReadings(form, ledger.turns()));
  std::vector<std::string> digests;
  digests.reserve(distinct.size());
  for (const Value& form : distinct) digests.push_back(WriteDigest(function, form));
  return digests;
}

}  // namespace runsdk::internal
