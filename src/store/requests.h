#pragma once

#include <string>
#include <vector>

#include "store/grants.h"
#include "store/schedule.h"

namespace runsdk::internal {

// The requests in a store, and who may decide what.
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

  // Each of these is a transaction, as the method of Runtime says.
  std::vector<Request> Decide(const std::vector<Decision>& decisions, const Access& access);
  std::vector<Request> Pending(const PendingQuery& query);
  std::optional<Request> IfPending(const std::string& id);

  // These are for inside one.

  // As its run now has it.
  void Put(const RunRow& run, const RequestStanding& standing, const ResolvedLimits& limits);
  // With a `run_id`, the requests must be of that run.
  std::vector<Request> Record(const std::vector<Decision>& decisions, const Access& access,
                              const std::string& run_id);
  // The decisions that the run has not acted on.
  std::vector<TimedDecision> News(const std::string& run_id);
  // Drops those that were settled since the run made its outcome, and adds the approvals of others.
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
