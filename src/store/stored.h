#pragma once

#include "store/requests.h"
#include "store/runs.h"

namespace runsdk::internal {

// All the logic over stored data, which is the same for every kind of database. Every method
// blocks, and must run on the store's thread.
struct Stored {
  Stored(std::unique_ptr<sql::Database> database, const RuntimeOptions& options,
         const PolicySlot& policy, std::function<Millis()> clock)
      : vault(Store(std::move(database), options.migrate), options.keys, std::move(clock)),
        schedule(vault, options),
        receipts(vault, policy),
        revocations(vault, receipts),
        grants(vault, receipts, revocations),
        requests(vault, policy, receipts, revocations, grants, schedule),
        conditions(vault, revocations, grants),
        runs(vault, receipts, requests, conditions, schedule, options.lease_ms) {}

  Vault vault;
  StoredSchedule schedule;
  StoredReceipts receipts;
  StoredRevocations revocations;
  StoredGrants grants;
  StoredRequests requests;
  CallConditions conditions;
  StoredRuns runs;
};

}  // namespace runsdk::internal
