#pragma once

#include <string>
#include <variant>

#include "server/apps/stored_apps.h"

namespace runsdk::server {

// How often a delivery has been tried. A delivery that has never failed has no record.
struct Tries {
  int64_t number = 1;
  // The last failed run that has been handled, by a new try or by showing the failure to the owner.
  std::string settled_run{};
};
RUNSDK_STRUCT(Tries, number, settled_run)

// Decides when a webhook of an app is run again. A delivery is everything that a sender posts to a
// webhook with the same `webhook-id`. Each try is a run with its own idempotency key, and another
// try is allowed only after the last try has failed without any effect. Its methods block.
class Deliveries {
 public:
  // `retention_ms` is how long the store keeps a run after its end.
  Deliveries(Runtime& runtime, int64_t retention_ms)
      : runtime_(runtime), apps_(runtime), tries_(runtime, kSpace), retention_ms_(retention_ms) {}

  // Returns the AppRequest::key of the try to start or to join. If the last try has failed and
  // cannot be repeated, returns the outcome of that try instead.
  std::variant<std::string, Outcome> Admit(const App& app, const std::string& webhook,
                                           const std::string& webhook_id) const;

  // Records a failure for the app's owner if the outcome belongs to a failed delivery that no retry
  // will fix. Other outcomes are ignored, and passing an outcome twice does no harm.
  void Note(const Outcome& outcome) const;

  // Records the owner of the records that have none, as the items of store format 1 do.
  static void RecordOwners(Runtime& runtime);

 private:
  static constexpr char kSpace[] = "app deliveries";

  ItemChange Put(const App& app, const std::string& key, const Tries& tries,
                 const std::optional<Record<Tries>>& last) const;

  Runtime& runtime_;
  const StoredApps apps_;
  const Space<Tries> tries_;
  const int64_t retention_ms_;
};

}  // namespace runsdk::server
