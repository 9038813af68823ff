// Runtime::FindIds, which lets a person type only the start of an id.

#include <algorithm>
#include <set>

#include "runsdk/plain_json.h"
#include "runsdk/runtime.h"
#include "runtime/core.h"

namespace runsdk {
namespace {

// A pruned run and an ended revocation have no row any more, so their ids come from the receipts.
std::vector<std::string> StoredIds(internal::Stored& stored, const std::string& prefix,
                                   int64_t limit) {
  // No id has any other character, and PostgreSQL fails on text that is not UTF-8.
  if (prefix.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
    return {};
  internal::Store& store = stored.vault.store();
  std::set<std::string> ids;
  const auto search = [&](const char* table, const char* column) {
    const std::string name = column;
    // A range uses the index, and "~" sorts after every character of an id.
    for (std::string& id :
         store.Texts({.text = "SELECT DISTINCT " + name + " FROM " + table + " WHERE " + name +
                              " >= ? AND " + name + " < ? ORDER BY " + name + " LIMIT ?",
                      .parameters = {prefix, prefix + "~", limit}}))
      ids.insert(std::move(id));
  };
  if (prefix.starts_with("run_")) {
    search("runs", "id");
    stored.receipts.CatchUp();
    search("receipts", "run_id");
  } else if (prefix.starts_with("req_")) {
    search("requests", "id");
  } else if (prefix.starts_with("grant_")) {
    search("grants", "id");
  } else if (prefix.starts_with("rev_")) {
    search("revocations", "id");
    stored.receipts.CatchUp();
    for (const auto& row : store.Select<internal::SignedRow>({.text = "WHERE run_id = ''"})) {
      const std::string id = TextIn(MemberOf(stored.receipts.DetailsOf(row), "revocation"), "id");
      if (id.starts_with(prefix)) ids.insert(id);
    }
  }
  return {ids.begin(), std::next(ids.begin(), std::min<int64_t>(limit, std::ssize(ids)))};
}

}  // namespace

void Runtime::FindIds(std::string prefix, int64_t limit, Callback<std::vector<std::string>> done) {
  core_->UseStore(std::move(done), std::nullopt,
                  [prefix = std::move(prefix), limit](internal::Stored& stored) {
                    internal::CheckPageLimit(limit);
                    return StoredIds(stored, prefix, limit);
                  });
}

std::future<std::vector<std::string>> Runtime::FindIds(std::string prefix, int64_t limit) {
  return core_->Promise(this, &Runtime::FindIds, std::move(prefix), limit);
}

}  // namespace runsdk
