#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "server/apps/log/entry.h"
#include "server/apps/stored_apps.h"

namespace runsdk::server {

// The recent entries of one app, or those of them that are not yet stored.
//
// Entries are kept in four parts, each with bounds of its own: errors of the server module, errors
// of pages, warnings with console.error, and all other output. So a flood of one kind pushes out no
// entry of another kind.
struct LogParts {
  // Drops the oldest entries of the part if it is full.
  void Add(AppLogEntry entry);
  void Add(const LogParts& later);

  // Each part has its oldest entry first.
  std::array<std::deque<AppLogEntry>, 4> entries{};
  // The labels of the responses that the app's pages may have got. A page can report any of that
  // data at any later time, so all entries of pages have these labels.
  std::vector<std::string> page_labels{};
};

struct LogQuery {
  // Selects only the entries with the level "error".
  bool errors = false;
  std::optional<int64_t> version{};
  int64_t limit = 100;
};

// The log of one app in the store. Any number of processes may write it. Its methods block.
class StoredLog {
 public:
  StoredLog(Runtime& runtime, const User& owner, std::string app_id);

  // Returns the newest entries first.
  std::vector<AppLogEntry> Read(const LogQuery& query) const;
  // Leaves nothing in the store if the app has been removed.
  void Append(const LogParts& added) const;
  // The changes that remove the log. Apply them together with the removal of the app, or after it.
  std::vector<ItemChange> Removal() const;

 private:
  bool TryToAppend(const LogParts& added) const;

  const StoredApps apps_;
  const Space<Value> space_;
  const std::string app_id_;
};

}  // namespace runsdk::server
