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
    for (std::string& id : store.IdsStartingWith(table, column, prefix, limit))
      ids.insert(std::move(id));
  };
  if (prefix.starts_with("run_")) {
    search("runs", "id");
    search("receipts", "run_id");
  } else if (prefix.starts_with("req_")) {
    search("requests", "id");
  } else if (prefix.starts_with("grant_")) {
    search("grants", "id");
  } else if (prefix.starts_with("rev_")) {
    search("revocations", "id");
    for (const int64_t number : store.ReceiptsWithoutRun()) {
      const Value receipt = stored.receipts.Read({.after = number - 1, .limit = 1}).at(0);
      const std::string id = TextIn(MemberOf(receipt["details"], "revocation"), "id");
      if (id.starts_with(prefix)) ids.insert(id);
    }
  }
  return {ids.begin(), std::next(ids.begin(), std::min<int64_t>(limit, std::ssize(ids)))};
}

}  // namespace

void Runtime::FindIds(std::string prefix, int64_t limit, Callback<std::vector<std::string>> done) {
  core_->UseStore(std::move(done), [prefix = std::move(prefix), limit](internal::Stored& stored) {
    internal::CheckPageLimit(limit);
    return stored.vault.Read([&] { return StoredIds(stored, prefix, limit); });
  });
}

std::future<std::vector<std::string>> Runtime::FindIds(std::string prefix, int64_t limit) {
  return core_->Promise(this, &Runtime::FindIds, std::move(prefix), limit);
}

}  // namespace runsdk
