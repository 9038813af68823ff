#pragma once

#include <string>

#include "server/apps/stored_apps.h"

namespace runsdk::server {

// How often a delivery has been tried. A delivery that has never failed has no record.
struct Tries {
  int64_t number = 1;
  // The last failed run that has been handled, by a new try or by showing the failure to the owner.
  std::string settled_run{};
  // The run of the try before this one, and whether any earlier try has made a write.
  std::optional<std::string> retry_of{};
  std::optional<bool> has_written{};
};
RUNSDK_STRUCT(Tries, number, settled_run, retry_of, has_written)

// The try of a delivery to start or to join. See the fields of the same names in AppRequest.
struct Admitted {
  std::string key{};
  std::string retry_of{};
};

// Decides when a webhook of an app is run again. A delivery is everything that a sender posts to a
// webhook with the same `webhook-id`. Each try is a run with its own idempotency key, and another
// try is allowed only after the last try has failed. That try gets the results of the earlier
// writes, and does not repeat them. Its methods block.
class Deliveries {
 public:
  // `retention_ms` is how long the store keeps a run after its end.
  Deliveries(Runtime& runtime, int64_t retention_ms)
      : runtime_(runtime), apps_(runtime), tries_(runtime, kSpace), retention_ms_(retention_ms) {}

  Admitted Admit(const App& app, const std::string& webhook, const std::string& webhook_id) const;

  // Records a failure for the app's owner if the outcome belongs to a delivery that is half done,
  // or whose sender will not retry. Removes that record when a retry succeeds. Other outcomes are
  // ignored, and passing an outcome twice does no harm.
  void Note(const Outcome& outcome) const;

  // Removes the records of the app's deliveries.
  static void Erase(Runtime& runtime, const App& app) {
    Space<Tries>(runtime, kSpace).Erase({.prefix = app.id + "-"});
  }
  // Records the owner of the records that have none, as the items of store format 1 do.
  static void RecordOwners(Runtime& runtime);

 private:
  static constexpr char kSpace[] = "app deliveries";

  std::optional<Outcome> LastRunOf(const App& app, const std::string& key) const;
  ItemChange Put(const App& app, const std::string& key, const Tries& tries,
                 const std::optional<Record<Tries>>& last) const;

  Runtime& runtime_;
  const StoredApps apps_;
  const Space<Tries> tries_;
  const int64_t retention_ms_;
};

}  // namespace runsdk::server
