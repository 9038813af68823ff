#pragma once

// Removes what has grown old. Each transaction is small, so that runs can use the store in between.

#include "store/maintenance/old_rows.h"

namespace runsdk::internal {

struct DeletedRuns {
  int64_t runs = 0;
  int64_t requests = 0;
  int64_t grants = 0;
};

// Deletes runs that the transaction has locked, with their journals, requests, grants and notices.
// Their receipts are kept. `deleted` is increased at the commit.
void DeleteRuns(Transaction& transaction, const sql::Texts& ids, DeletedRuns& deleted);

// Implements Runtime::Prune for options that have been checked. Pruning `by_worker` keeps the runs
// whose outcomes have yet to reach a handler. `policy` says what its budgets still count.
int64_t Prune(Stored& stored, const PruneOptions& options, bool by_worker, const Policy& policy,
              const CheckOpen& check_open);

}  // namespace runsdk::internal
