#include "capabilities/kv/seen_keys.h"

#include <algorithm>
#include <ranges>

#include "base/os/crypto.h"
#include "base/text/encoding.h"
#include "base/text/utf8.h"

namespace runsdk::internal {
namespace {

// The keys that one call of `kv.list` gave, and the range that they cover.
struct ListedKeys {
  std::string prefix;
  std::string after;
  bool has_more = false;
  std::vector<std::string> keys;
};
RUNSDK_STRUCT(ListedKeys, prefix, after, has_more, keys)

// Values are compared and not versions, since a call does not learn the version that it writes.
Value FingerprintOf(const Value& value) {
  return value.is_undefined() ? "none" : ToHex(Sha256(value.text()).substr(0, 16));
}

}  // namespace

std::string SeenKeys::NoteOf(const char* kind, const std::string& key) const {
  return space_ + "\n" + kind + " " + key;
}

void SeenKeys::NoteRead(Call& call, const std::string& key, const Value& value) const {
  call.Note(NoteOf("seen", key), FingerprintOf(value));
}

void SeenKeys::NoteList(Call& call, const ItemQuery& query,
                        const std::vector<std::string>& keys) const {
  call.Note(NoteOf("listed", query.prefix + "\n" + query.after),
            ListedKeys{.prefix = query.prefix,
                       .after = query.after,
                       .has_more = query.limit == std::ssize(keys),
                       .keys = keys});
}

// The second note stays true even if a read that began before this write ends after it.
void SeenKeys::NoteWrite(Call& call, const std::string& key, const Value& value) const {
  const Value fingerprint = FingerprintOf(value);
  if (!call.Noted(NoteOf("seen", key)).is_undefined()) call.Note(NoteOf("seen", key), fingerprint);
  call.Note(NoteOf("written", key), fingerprint);
}

bool SeenKeys::WasListedAsMissing(Call& call, const std::string& key) const {
  bool is_covered = false;
  for (const auto& [name, note] : call.Notes(NoteOf("listed", ""))) {
    if (!key.starts_with(note["prefix"].As<std::string>())) continue;
    const auto [prefix, after, has_more, keys] = note.As<ListedKeys>();
    if (std::ranges::binary_search(keys, key)) return false;
    is_covered |= key > after && (!has_more || (!keys.empty() && key < keys.back()));
  }
  return is_covered;
}

std::optional<std::string> SeenKeys::VersionToReplace(Call& call, const std::string& key) const {
  for (;;) {
    const Value written = call.Noted(NoteOf("written", key));
    Value seen = call.Noted(NoteOf("seen", key));
    if (seen.is_undefined()) {
      if (!written.is_undefined() || !WasListedAsMissing(call, key)) return std::nullopt;
      seen = FingerprintOf({});
    }
    const std::vector<Item> items = call.Load({.space = space_, .key = key});
    const Item item = items.empty() ? Item() : items[0];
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
