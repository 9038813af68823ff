#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "capabilities/database/process_pool.h"
#include "capabilities/database/results.h"
#include "capabilities/database/statements.h"
#include "capabilities/database/stored_pages.h"
#include "runsdk/database.h"

namespace runsdk::internal::db {

// What one call asks of a database.
struct Work {
  std::vector<Statement> statements{};
  Shape shape = Shape::kRows;
  bool may_write = false;
  int64_t max_result_bytes = 0;
};

// The tables that the statements may have used, also through views, triggers and foreign keys.
struct Tables {
  std::set<std::string> read{};
  std::set<std::string> written{};
  std::set<std::string> overwritten{};
};

struct Executed {
  Value result{};
  // The items to commit. There are none if the statements changed nothing.
  std::vector<ItemChange> items{};
  // The state that the items make.
  Head head{};
  // Empty without `detect_conflicts`.
  Tables tables{};
};

// Runs the statements as one transaction on the state `head`, and changes nothing in the store. The
// process is taken to be hostile, so every limit but that of its memory is enforced here. Throws
// HeadOutdated, CANCELLED, or an error for the script.
Executed Execute(const Work& work, const DatabaseOptions& options, const Head& head,
                 StoredPages& pages, ProcessPool::Lease& lease, const std::stop_token& stop);

}  // namespace runsdk::internal::db
