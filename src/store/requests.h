#pragma once

#include <string>
#include <vector>

#include "store/contents.h"
#include "store/schedule.h"

namespace runsdk::internal {

// A request as it is sealed. It includes its run's limits, so that a decision can be checked
// without reading the journal.
struct StoredRequest {
  Request request{};
  uint32_t call = 0;
  Effect effect = Effect::kWrite;
  Places secrets{};
  ResolvedLimits limits{};
  std::optional<Places> decimals{};
};
RUNSDK_STRUCT(StoredRequest, request, call, effect, secrets, limits, decimals)

// Reads requests together with their contents.
class RequestReader {
 public:
  void Ask(sql::Database& database, const sql::Query& query);
  // Asks in a transaction of its own.
  static RequestReader Read(Store& store, const sql::Query& query);

  // Call these outside the transaction.
  const std::vector<RequestRow>& rows() const { return rows_; }
  StoredRequest Open(const Vault& vault, const RequestRow& row) const;

 private:
  std::vector<RequestRow> rows_;
  Unpacker contents_;
};

// The requests in a store. A request changes only under the lock of its run.
class StoredRequests {
 public:
  StoredRequests(Vault& vault, StoredSchedule& schedule) : vault_(vault), schedule_(schedule) {}

  // Pending and CountPending implement the Runtime methods of those names. Each of these three runs
  // its own transaction.
  std::vector<Request> Pending(const PendingQuery& query);
  PendingCount CountPending(const Access& access);
  std::optional<Request> IfPending(const std::string& id);

  // Stores the request's current state, as its run reports it. If a late result has answered the
  // request, it is stored closed.
  void Put(Transaction& transaction, const RunRow& run, const RequestStanding& standing,
           const ResolvedLimits& limits, bool is_answered = false);
  // Stores a row with these decisions.
  void Put(Transaction& transaction, RequestRow row, const std::vector<TimedDecision>& decisions);

  std::vector<TimedDecision> DecisionsOf(const RequestRow& row) const;
  RequestStanding StandingOf(const RequestRow& row, const StoredRequest& stored) const;

  // Selects the requests that are open, not settled and not expired.
  static sql::Query PendingAt(Millis now);
  // Selects a run's open requests, or only those with decisions that it has not acted on.
  static sql::Query OpenIn(const std::string& run_id, bool only_decided);

 private:
  Vault& vault_;
  StoredSchedule& schedule_;
};

}  // namespace runsdk::internal
