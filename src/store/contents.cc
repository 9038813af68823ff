#include "store/contents.h"

#include <algorithm>
#include <set>
#include <utility>

namespace runsdk::internal {
namespace {

// A reference is this byte and an id. JSON text never has the byte, since it is a control
// character.
constexpr char kReference = '\x01';
// An id starts with a hash of its scope, which names the lock that a sweep takes.
constexpr size_t kScopeDigits = 16;
constexpr size_t kIdDigits = kScopeDigits + 32;

// A library has many small modules, so in a line that is not large, shorter strings count too.
constexpr size_t kSmallestString = 1024;
constexpr auto kLarge = static_cast<size_t>(kLargeContent);

// Returns the offset just past the string that starts at `start`.
size_t EndOfString(std::string_view json, size_t start) {
  for (size_t quote = start; (quote = json.find('"', quote + 1)) != std::string::npos;) {
    const size_t backslashes = quote - json.find_last_not_of('\\', quote - 1) - 1;
    if (backslashes % 2 == 0) return quote + 1;
  }
  return json.size();
}

// Returns where each string of at least `least` bytes, and each large array and object, starts and
// ends. So a value is cut in the same way wherever it stands, be that in an argument, a result or
// an item.
std::set<size_t> CutsIn(std::string_view json, size_t least) {
  std::set<size_t> cuts{json.size()};
  std::vector<size_t> open;
  for (size_t at = 0; at < json.size();) {
    size_t start = at++;
    if (json[start] == '"') {
      at = EndOfString(json, start);
    } else if (json[start] == '[' || json[start] == '{') {
      open.push_back(start);
    } else if ((json[start] == ']' || json[start] == '}') && !open.empty()) {
      start = open.back();
      open.pop_back();
    }
    if (at - start >= (json[start] == '"' ? least : kLarge)) cuts.insert({start, at});
  }
  return cuts;
}

}  // namespace

Packed Pack(Vault& vault, const std::string& scope, std::string_view text) {
  Packed packed;
  std::set<std::string> ids;
  const auto add_content = [&](std::string_view part) {
    // The id depends on the sealing key, so that new data never needs an old key.
    const std::string id = vault.NameOf({"contents", scope}, kScopeDigits / 2) +
                           vault.NameOf({"content", scope, vault.keys().newest_id(), part},
                                        (kIdDigits - kScopeDigits) / 2);
    (packed.text += kReference) += id;
    if (!ids.insert(id).second) return;
    packed.contents.push_back(
        {.id = id, .sealed = vault.keys().Seal(ContextOf(Sealed::kContent, id), part)});
  };
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    if (line.size() < kSmallestString) {
      packed.text += line;
      continue;
    }
    const size_t least = line.size() < kLarge ? kSmallestString : kLarge;
    size_t start = 0;
    for (const size_t end : CutsIn(line, least)) {
      const std::string_view part = line.substr(start, end - start);
      if (part.size() >= (part.starts_with('"') ? least : kLarge)) {
        add_content(part);
      } else {
        packed.text += part;
      }
      start = end;
    }
  }
  return packed;
}

std::string OpenPacked(const Vault& vault, const std::string& context, const std::string& sealed) {
  auto packed = vault.keys().Open(context, sealed, "the " + context);
  if (!packed) throw Damaged(context);
  return std::move(*packed);
}

bool HasContents(std::string_view packed) {
  return packed.find(kReference) != std::string_view::npos;
}

// The shared lock keeps a sweep from deleting a content between our finding it and our commit.
void HoldContents(Transaction& transaction, const Packed& packed, const std::string& holder,
                  int64_t piece) {
  if (packed.contents.empty()) return;
  std::vector<ContentUseRow> uses;
  for (const ContentRow& content : packed.contents) {
    transaction.Put(content);
    uses.push_back({.content = content.id, .holder = holder, .piece = piece});
  }
  transaction.LockLast(LockKind::kContents, uses[0].content.substr(0, kScopeDigits),
                       /*shared=*/true);
  // This keeps its order with ReleaseContents, for an item that changes twice in one transaction.
  transaction.Later([uses = std::move(uses)](sql::Database& database) {
    std::vector<const ContentUseRow*> rows;
    rows.reserve(uses.size());
    for (const ContentUseRow& use : uses) rows.push_back(&use);
    sql::PutAll(database, rows);
  });
}

void ReleaseContents(Transaction& transaction, const sql::Texts& holders) {
  transaction.Change(
      {.text = "UPDATE content_uses SET holder = '' WHERE holder {IN}", .parameters = {holders}});
  transaction.leftovers().unused_contents = true;
}

bool SweepContents(Vault& vault) {
  struct Released {
    sql::Texts contents;
    sql::Numbers places;
  };
  std::map<std::string, Released> by_scope;
  vault.store().Read([&](sql::Database& database) {
    database.Ask("SELECT content, place FROM content_uses WHERE holder = '' LIMIT 32", {},
                 [&](const sql::Row& row) {
                   Released& released = by_scope[row.Bytes(0).substr(0, kScopeDigits)];
                   released.contents.push_back(row.Bytes(0));
                   released.places.push_back(row.Integer(1).value_or(0));
                 });
  });
  for (const auto& [scope, released] : by_scope) {
    vault.Write(false, [&](Transaction& transaction) {
      transaction.Fetch();
      transaction.LockLast(LockKind::kContents, scope, /*shared=*/false);
      transaction.Change({.text =
                              "DELETE FROM contents WHERE id {IN} AND NOT EXISTS (SELECT 1 FROM "
                              "content_uses WHERE content = contents.id AND holder > '')",
                          .parameters = {released.contents}});
      transaction.Change(
          {.text = "DELETE FROM content_uses WHERE place {IN}", .parameters = {released.places}});
    });
  }
  return !by_scope.empty();
}

void Unpacker::Ask(sql::Database& database, const sql::Query& uses) {
  sql::AskEach<ContentRow>(
      database,
      {.text = "WHERE id IN (SELECT content FROM content_uses " + uses.text + ")",
       .parameters = uses.parameters},
      [this](ContentRow row) { sealed_[row.id] = std::move(row.sealed); });
}

void Unpacker::AskForRows(sql::Database& database, const char* table, const sql::Query& query) {
  Ask(database,
      {.text = std::string("WHERE holder IN (SELECT id FROM ") + table + " " + query.text + ")",
       .parameters = query.parameters});
}

Value Unpacker::Open(const Vault& vault, const std::string& context,
                     const std::string& sealed) const {
  std::string text;
  Unpack(vault, OpenPacked(vault, context, sealed), text);
  return Vault::Parse(std::move(text));
}

void Unpacker::Unpack(const Vault& vault, std::string_view packed, std::string& out) const {
  for (size_t at = 0; (at = packed.find(kReference)) != std::string::npos;) {
    const std::string id(packed.substr(at + 1, kIdDigits));
    const std::string context = ContextOf(Sealed::kContent, id);
    const auto found = sealed_.find(id);
    const auto text = found == sealed_.end()
                          ? std::nullopt
                          : vault.keys().Open(context, found->second, "a stored value");
    if (!text) throw Damaged(context);
    out.append(packed.substr(0, at)).append(*text);
    packed.remove_prefix(at + 1 + id.size());
  }
  out += packed;
}

}  // namespace runsdk::internal
