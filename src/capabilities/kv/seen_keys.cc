#include "capabilities/kv/seen_keys.h"

#include <algorithm>
#include <ranges>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

constexpr size_t kKeyHashDigits = 16;

// Values are compared and not versions, since a call does not learn the version that it writes.
Value FingerprintOf(const Value& value) {
  return value.is_undefined() ? "none" : ToHex(Sha256(value.text()).substr(0, 16));
}

std::string HashOfKey(const std::string& key) {
  return ToHex(Sha256(key)).substr(0, kKeyHashDigits);
}

// `hashes` has sorted hashes without separators, so that a write need not parse a long list.
bool HasKey(std::string_view hashes, const std::string& key) {
  return std::ranges::binary_search(
      std::views::iota(size_t{0}, hashes.size() / kKeyHashDigits), HashOfKey(key), {},
      [&](size_t i) { return std::string(hashes.substr(i * kKeyHashDigits, kKeyHashDigits)); });
}

}  // namespace

std::string SeenKeys::NoteOf(const char* kind, const std::string& key) const {
  return space_ + "\n" + kind + " " + key;
}

Item SeenKeys::Load(Call& call, const std::string& key) const {
  std::vector<Item> items = call.Load({.space = space_, .key = key});
  return items.empty() ? Item() : std::move(items[0]);
}

Item SeenKeys::Read(Call& call, const std::string& key) const {
  const Value written = call.Noted(NoteOf("written", key));
  const Value seen = call.Noted(NoteOf("seen", key));
  Item item = Load(call, key);
  const Value found = FingerprintOf(item.value);
  call.Note(NoteOf("seen", key), found);
  const bool is_as_before =
      found == written || (written.is_undefined() && (seen.is_undefined() || found == seen));
  if (is_as_before || call.Noted(NoteOf("written", key)) != written) return item;
  // The script may still hold the value of its earlier read.
  if (!seen.is_undefined()) call.Note(NoteOf("changed", key), true);
  call.Note(NoteOf("written", key), {});
  return item;
}

// The note is [the prefix, the key after which the list starts, its last key if more may follow,
// the hashes of its keys].
void SeenKeys::NoteList(Call& call, const ItemQuery& query,
                        const std::vector<std::string>& keys) const {
  std::vector<std::string> hashes(keys.size());
  std::ranges::transform(keys, hashes.begin(), HashOfKey);
  std::ranges::sort(hashes);
  std::string joined;
  for (const std::string& hash : hashes) joined += hash;
  const std::string last = query.limit == std::ssize(keys) ? keys.back() : "";
  call.Note(NoteOf("listed", query.prefix + "\n" + query.after),
            Value::Array({query.prefix, query.after, last, joined}));
  call.Note(NoteOf("lists", ""), true);
}

// The second note stays true even if a read that began before this write ends after it.
void SeenKeys::NoteWrite(Call& call, const std::string& key, const Value& value,
                         bool is_conditional) const {
  const Value fingerprint = FingerprintOf(value);
  if (is_conditional) call.Note(NoteOf("seen", key), fingerprint);
  call.Note(NoteOf("written", key), fingerprint);
}

bool SeenKeys::WasListedAsMissing(Call& call, const std::string& key) const {
  bool is_covered = false;
  for (const auto& [name, list] : call.Notes(NoteOf("listed", ""))) {
    const auto last = list[2].As<std::string>();
    if (!key.starts_with(list[0].As<std::string>()) || key <= list[1].As<std::string>() ||
        (!last.empty() && key > last))
      continue;
    const Value hashes = list[3];
    if (HasKey(hashes.text().substr(1), key)) return false;
    is_covered = true;
  }
  // By this note a retry knows that the write depends on the lists.
  if (is_covered) call.Note(NoteOf("lists", ""), true);
  return is_covered;
}

std::optional<std::string> SeenKeys::VersionToReplace(Call& call, const std::string& key) const {
  if (!call.Noted(NoteOf("changed", key)).is_undefined()) call.StartOver();
  for (;;) {
    const Value written = call.Noted(NoteOf("written", key));
    Value seen = call.Noted(NoteOf("seen", key));
    if (seen.is_undefined()) {
      if (!written.is_undefined() || !WasListedAsMissing(call, key)) return std::nullopt;
      seen = FingerprintOf({});
    }
    const Item item = Load(call, key);
    const Value found = FingerprintOf(item.value);
    if (found == seen || found == written) return item.version;
    // Another call of this run may have written the key meanwhile.
    if (call.Noted(NoteOf("written", key)) == written) break;
  }
  call.StartOver();
  throw ScriptError(code::kKvConflict,
                    call.function() + ": another run has changed \"" + Excerpt(key, 100) +
                        "\" since this run read it, so it was not written. Read it again first");
}

}  // namespace runsdk::internal
