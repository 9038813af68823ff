#include "base/model/secret_edits.h"

#include <map>
#include <optional>

#include "base/model/arguments.h"
#include "base/value/parts.h"
#include "runsdk/convert.h"

namespace runsdk::internal {
namespace {

bool MentionsSecret(const Value& value) {
  return value.text().find(kRedacted) != std::string_view::npos;
}

[[noreturn]] void RefuseMark() {
  throw ValueMismatch(R"(it is not clear which secret a "[secret]" stands for; give its value)");
}

// Indexes the elements of a redacted list, to find the element that an edited one came from.
class ShownElements {
 public:
  explicit ShownElements(const std::vector<Value>& shown) {
    for (size_t at = 0; at < shown.size(); ++at) {
      ForEachTrait(shown[at], [&](const std::string& trait) {
        const auto [known, is_new] = holders_.emplace(trait, at);
        if (!is_new) known->second.reset();
      });
    }
  }

  // Returns the element that equals `edited`, or else the only element that shares with it a member
  // that no other element has.
  std::optional<size_t> SourceOf(const Value& edited) const {
    if (const auto same = holders_.find(DigestOf(edited)); same != holders_.end())
      return same->second;
    std::set<size_t> sources;
    ForEachTrait(edited, [&](const std::string& trait) {
      const auto found = holders_.find(trait);
      if (found != holders_.end() && found->second) sources.insert(*found->second);
    });
    return sources.size() == 1 ? std::optional(*sources.begin()) : std::nullopt;
  }

 private:
  static void ForEachTrait(const Value& element,
                           const std::function<void(const std::string&)>& visit) {
    visit(DigestOf(element));
    if (element.kind() != Value::Kind::kObject) return;
    element.ForEachMember([&](std::string_view key, const Value& member) {
      if (member != kRedacted) visit(DigestOf(member).append(key));
    });
  }

  // Maps each trait (the digest of an element or a member) to the only element that has it, or to
  // nullopt if several do.
  std::map<std::string, std::optional<size_t>> holders_;
};

Value Restored(const Value& edit, const Value& whole, const Value& shown, bool by_position);

Value RestoredList(const Value& edit, const Value& whole, const Value& shown, bool by_position) {
  const auto edits = edit.As<std::vector<Value>>();
  const auto wholes = whole.As<std::vector<Value>>();
  const auto showns = shown.As<std::vector<Value>>();
  const ShownElements elements(showns);
  ValueWriter out;
  out.BeginArray();
  for (size_t at = 0; at < edits.size(); ++at) {
    const bool stays = by_position || (edits.size() == showns.size() &&
                                       (edits.size() == 1 || edits[at] == showns[at]));
    const std::optional<size_t> source = stays ? at : elements.SourceOf(edits[at]);
    out.Append(source && *source < showns.size()
                   ? Restored(edits[at], wholes[*source], showns[*source], false)
                   : edits[at]);
  }
  return out.EndArray().Finish();
}

Value Restored(const Value& edit, const Value& whole, const Value& shown, bool by_position) {
  if (edit == shown) return whole;
  const Value::Kind kind = edit.kind();
  if (shown == whole || !MentionsSecret(edit) || kind != shown.kind()) return edit;
  if (kind == Value::Kind::kArray) return RestoredList(edit, whole, shown, by_position);
  if (kind != Value::Kind::kObject) return edit;
  auto wholes = whole.As<std::map<std::string, Value>>();
  auto showns = shown.As<std::map<std::string, Value>>();
  return MapMembers(edit, [&](std::string_view name, const Value& member) {
    const std::string key(name);
    return Restored(member, wholes[key], showns[key], false);
  });
}

}  // namespace

Value RestoreSecrets(const Value& edit, const Value& args, const Places& places) {
  if (places.empty() || !MentionsSecret(edit)) return edit;
  const Value restored = Restored(edit, args, Redact(args, places), true);
  Redact(restored, places, [](const Value& secret) {
    if (MentionsSecret(secret)) RefuseMark();
  });
  // Refuse an edit that would move a secret to a place that is not redacted.
  if (DigestOf(Redact(restored, places)) != DigestOf(Redact(edit, places))) RefuseMark();
  return restored;
}

}  // namespace runsdk::internal
