#pragma once

#include <string>
#include <vector>

#include "store/grants.h"
#include "store/schedule.h"

namespace runsdk::internal {

// The requests in a store. Validates and records the decisions on them.
class StoredRequests {
 public:
  StoredRequests(Vault& vault, const PolicySlot& policy, StoredReceipts& receipts,
                 StoredRevocations& revocations, StoredGrants& grants, StoredSchedule& schedule)
      : vault_(vault),
        policy_(policy),
        receipts_(receipts),
        revocations_(revocations),
        grants_(grants),
        schedule_(schedule) {}

  // Decide and Pending implement the Runtime methods of those names. Each of these three runs its
  // own transaction.
  std::vector<Request> Decide(const std::vector<Decision>& decisions, const Access& access);
  std::vector<Request> Pending(const PendingQuery& query);
  std::optional<Request> IfPending(const std::string& id);

  // Call the rest inside a transaction.

  // Stores the request's current state, as its run reports it.
  void Put(const RunRow& run, const RequestStanding& standing, const ResolvedLimits& limits);
  // Records decisions. If `run_id` is not empty, their requests must belong to that run.
  std::vector<Request> Record(const std::vector<Decision>& decisions, const Access& access,
                              const std::string& run_id);
  // The decisions that the run has not acted on.
  std::vector<TimedDecision> UnhandledDecisions(const std::string& run_id);
  // Brings an outcome's `requests` up to date: removes the ones that have since been settled, and
  // adds new approvals to the rest.
  void Update(const std::string& run_id, std::vector<Request>& requests);

 private:
  struct Opened {
    RequestRow row;
    RequestStanding standing;
    ResolvedLimits limits;
    std::vector<TimedDecision> decisions;
    Caller caller;
  };

  Opened Open(RequestRow row);
  std::vector<TimedDecision> DecisionsOf(const RequestRow& row) const;
  void Add(Opened& opened, const TimedDecision& timed);
  bool IsBarred(const std::string& person, const Opened& opened);
  void SettleCovered(const std::vector<GrantRecord>& given);
  void Approve(Opened& opened, const GrantRecord& record, Millis now);

  Vault& vault_;
  const PolicySlot& policy_;
  StoredReceipts& receipts_;
  StoredRevocations& revocations_;
  StoredGrants& grants_;
  StoredSchedule& schedule_;
};

}  // namespace runsdk::internal
