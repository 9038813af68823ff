#pragma once

#include <sqlite3.h>

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "capabilities/database/protocol.h"

namespace runsdk::internal::db {

// Collects the tables of a call from what SQLite asks the authorizer.
class UsedTables {
 public:
  void Add(int action, const char* table) {
    if (action == SQLITE_READ) Add(TableUse::kRead, table);
    if (action == SQLITE_INSERT) Add(TableUse::kWrite, table);
    if (action == SQLITE_UPDATE || action == SQLITE_DELETE) Add(TableUse::kOverwrite, table);
  }

  bool has_inserts() const {
    return std::ranges::any_of(uses_,
                               [](const auto& use) { return use.first == TableUse::kWrite; });
  }

  // The authorizer is not told that an INSERT may replace rows.
  MessageWriter List(bool inserts_replace) const {
    MessageWriter out(Message::kTables);
    for (const auto& [use, name] : uses_)
      out.Put(inserts_replace && use == TableUse::kWrite ? TableUse::kOverwrite : use)
          .PutText(name);
    return out;
  }

 private:
  void Add(TableUse use, std::string name) {
    for (char& c : name) {
      if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    }
    if (!name.starts_with("sqlite_")) uses_.emplace(use, std::move(name));
  }

  std::set<std::pair<TableUse, std::string>> uses_;
};

}  // namespace runsdk::internal::db
