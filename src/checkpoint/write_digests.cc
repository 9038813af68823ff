#include "checkpoint/write_digests.h"

#include <algorithm>
#include <charconv>
#include <span>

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

// In a session, crypto.randomUUID() ends each id in a keyed hash of the rest of that id.
bool IsIdOfRun(std::string_view text, const std::string& secret) {
  std::string hex(text);
  std::erase(hex, '-');
  const std::optional<std::string> id = FromHex(hex);
  return id && id->size() == 16 && Sha256(secret + id->substr(0, 12)).starts_with(id->substr(12));
}

// Each id that the run made becomes the same placeholder. Bytes can hold one too, as the boundary
// of a form does. Throws ValueMismatch for a value that refers to itself.
Value WithoutOwnIds(const Value& value, const std::string& secret) {
  static constexpr std::string_view kId = "00000000-0000-4000-8000-000000000000";
  const auto in_part = [&](auto /*step*/, const Value& part) {
    return WithoutOwnIds(part, secret);
  };
  const auto mask = [&](std::span<char> chars) {
    for (size_t at = 0; at + kId.size() <= chars.size(); ++at) {
      const std::string_view id(&chars[at], kId.size());
      if (id[8] == '-' && id.substr(13, 2) == "-4" && IsIdOfRun(id, secret))
        std::ranges::copy(kId, &chars[at]);
    }
  };
  if (value.kind() == Value::Kind::kArray) return MapElements(value, in_part);
  if (value.kind() == Value::Kind::kObject) return MapMembers(value, in_part);
  if (value.kind() == Value::Kind::kBytes) {
    auto bytes = value.As<Bytes>();
    mask({reinterpret_cast<char*>(bytes.data()), bytes.size()});
    return bytes;
  }
  if (value.kind() == Value::Kind::kBlob) {
    const auto [bytes, type, name] = value.As<Blob>();
    return in_part(0, Value::Array({bytes, type, name}));
  }
  std::string text(value.text());
  mask(text);
  return text == value.text() ? value : Value::Parse(std::move(text));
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
  // The first 16 bytes of the seed are those of Math.random.
  const std::string secret = FromHex(ledger.header().seed).value().substr(16);
  for (const Value& form : distinct) {
    auto masked = Result<Value>::Of([&] { return WithoutOwnIds(form, secret); });
    if (masked.ok() && masked.value() != form)
      digests.push_back(kWithoutIds + WriteDigest(function, masked.value()));
  }
  return digests;
}

}  // namespace runsdk::internal
