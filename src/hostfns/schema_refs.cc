#include "hostfns/schema_refs.h"

#include <charconv>
#include <ranges>

#include "base/crypto.h"
#include "runsdk/convert.h"

namespace runsdk::internal {
namespace {

using Kind = Value::Kind;

template <class Number>
bool ReadsAs(std::string_view digits, Number& number, int base) {
  const char* end = digits.data() + digits.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): its end is given too.
  return !digits.empty() && std::from_chars(digits.data(), end, number, base).ptr == end;
}

std::string Unescape(std::string_view step) {
  std::string out;
  for (size_t i = 0; i < step.size(); ++i) {
    unsigned char byte = 0;
    if (step[i] == '%' && i + 2 < step.size() && ReadsAs(step.substr(i + 1, 2), byte, 16)) {
      out += static_cast<char>(byte);
      i += 2;
    } else if (step[i] == '~' && i + 1 < step.size()) {
      out += step[++i] == '1' ? '/' : '~';
    } else {
      out += step[i];
    }
  }
  return out;
}

Value FollowPointer(Value part, std::string_view pointer) {
  for (const auto escaped : pointer | std::views::split('/') | std::views::drop(1)) {
    const std::string step = Unescape({escaped.begin(), escaped.end()});
    size_t index = 0;
    if (part.kind() == Kind::kArray && ReadsAs(step, index, 10)) {
      part = part[index];
    } else {
      part = part.kind() == Kind::kObject ? part[step] : Value();
    }
  }
  return part;
}

Value FindLabelled(const Value& part, std::string_view keyword, const Value& label) {
  Value found;
  const auto search = [&](const Value& inner) {
    if (found.is_undefined()) found = FindLabelled(inner, keyword, label);
  };
  if (part.kind() == Kind::kArray) part.ForEachElement(search);
  if (part.kind() != Kind::kObject) return found;
  if (part[keyword] == label) return part;
  part.ForEachMember([&](std::string_view, const Value& member) { search(member); });
  return found;
}

}  // namespace

std::optional<Value> ResolveReference(const Value& root, std::string_view reference) {
  const std::string_view address = reference.substr(0, reference.find('#'));
  const std::string_view fragment =
      reference.substr(std::min(address.size() + 1, reference.size()));
  const Value document = address.empty() ? root : FindLabelled(root, "$id", address);
  Value found = fragment.empty() || fragment.starts_with('/')
                    ? FollowPointer(document, fragment)
                    : FindLabelled(document, "$anchor", fragment);
  // Before `$anchor`, an `$id` did its work.
  if (found.is_undefined()) found = FindLabelled(root, "$id", reference);
  return found.is_undefined() ? std::nullopt : std::optional(found);
}

std::string DigestOfDefinitions(const Value& root) {
  static constexpr std::string_view kReference = R"("$ref":")";
  const std::string_view text = root.text();
  for (size_t at = 0; (at = text.find(kReference, at)) != std::string_view::npos;) {
    const std::string_view target = text.substr(at += kReference.size());
    if (!target.starts_with("#/$defs/") && !target.starts_with("#/definitions/"))
      return Digest({text});
  }
  if (root.kind() != Kind::kObject) return "";
  return Digest({root["$defs"].text(), root["definitions"].text()});
}

}  // namespace runsdk::internal
