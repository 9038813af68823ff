#include "base/model/schema_refs.h"

#include <ranges>
#include <utility>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/value/parts.h"
#include "runsdk/convert.h"

namespace runsdk::internal {
namespace {

using Kind = Value::Kind;

std::string Unescape(std::string_view step) {
  std::string out;
  for (size_t i = 0; i < step.size(); ++i) {
    if (step[i] == '~' && i + 1 < step.size()) {
      out += step[++i] == '1' ? '/' : '~';
    } else {
      out += step[i];
    }
  }
  return PercentDecoded(out);
}

std::string_view LastStep(std::string_view address) {
  return address.substr(address.rfind('/') + 1);
}

}  // namespace

Value SchemaRefs::FollowPointer(Value part, std::string_view pointer) {
  for (const auto step : pointer | std::views::split('/') | std::views::drop(1)) {
    const auto [known, is_new] = parts_.try_emplace(part.text().data());
    Parts& parts = known->second;
    if (is_new && part.kind() == Kind::kArray)
      part.ForEachElement(
          [&](const Value& one) { parts.emplace(std::to_string(parts.size()), one); });
    if (is_new && part.kind() == Kind::kObject) parts = MembersByKey(part);
    const auto found = parts.find(Unescape({step.begin(), step.end()}));
    if (found == parts.end()) return {};
    part = found->second;
  }
  return part;
}

void SchemaRefs::CollectLabels(const Value& part) {
  if (part.kind() == Kind::kArray)
    part.ForEachElement([&](const Value& one) { CollectLabels(one); });
  if (part.kind() != Kind::kObject) return;
  part.ForEachMember([&](std::string_view key, const Value& member) {
    if ((key != "$id" && key != "$anchor") || !member.text().starts_with('"'))
      return CollectLabels(member);
    const auto label = member.As<std::string>();
    labels_.emplace(key == "$id" ? std::string(LastStep(label)) : "#" + label, part);
  });
}

Value SchemaRefs::Labelled(std::string_view label) {
  if (!std::exchange(has_labels_, true)) CollectLabels(root_);
  const auto found = labels_.find(label);
  return found == labels_.end() ? Value() : found->second;
}

std::optional<Value> SchemaRefs::Resolve(std::string_view reference) {
  const std::string_view address = reference.substr(0, reference.find('#'));
  const std::string_view fragment = reference.substr(address.size());
  const bool is_pointer = fragment.size() <= 1 || fragment[1] == '/';
  const Value found =
      is_pointer ? FollowPointer(address.empty() ? root_ : Labelled(LastStep(address)), fragment)
                 : Labelled(fragment);
  return found.is_undefined() ? std::nullopt : std::optional(found);
}

std::string SchemaRefs::Digest() const {
  static constexpr std::string_view kReference = R"("$ref":")";
  const std::string_view text = root_.text();
  for (size_t at = 0; (at = text.find(kReference, at)) != std::string_view::npos;) {
    const std::string_view target = text.substr(at += kReference.size());
    if (!target.starts_with("#/$defs/") && !target.starts_with("#/definitions/"))
      return internal::Digest({text});
  }
  if (root_.kind() != Kind::kObject) return "";
  return internal::Digest({root_["$defs"].text(), root_["definitions"].text()});
}

}  // namespace runsdk::internal
