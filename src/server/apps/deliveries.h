#pragma once

#include <string>
#include <variant>

#include "server/apps/stored_apps.h"

namespace runsdk::server {

// How often a delivery has been run. One that has never failed has no record.
struct Tries {
  int64_t number = 1;
  // The last failed run that has been dealt with: run again, or shown to the owner.
  std::string settled_run{};
};
RUNSDK_STRUCT(Tries, number, settled_run)

// A delivery is all that a sender posts to a webhook with one `webhook-id`. Each try is a run with
// an idempotency key of its own, and the next is allowed only once the last has failed without any
// effect. Its methods block.
class Deliveries {
 public:
  // Runs are kept for `retention_ms` after their end.
  Deliveries(Runtime& runtime, int64_t retention_ms)
      : runtime_(runtime),
        apps_(runtime),
        tries_(runtime, "app deliveries"),
        retention_ms_(retention_ms) {}

  // The key for AppRequest of the try to start or to join, or else the outcome of the one that has
  // failed and cannot be repeated.
  std::variant<std::string, Outcome> Admit(const App& app, const std::string& webhook,
                                           const std::string& webhook_id) const;

  // Takes any outcome, any number of times. If it is that of a delivery which has failed, and which
  // no retry will mend, the owner is shown it.
  void Note(const Outcome& outcome) const;

 private:
  ItemChange Put(const std::string& key, const Tries& tries,
                 const std::optional<Record<Tries>>& last) const;

  Runtime& runtime_;
  const StoredApps apps_;
  const Space<Tries> tries_;
  const int64_t retention_ms_;
};

}  // namespace runsdk::server
