#include "server/apps/deliveries.h"

#include <algorithm>
#include <set>

#include "server/apps/host.h"
#include "server/apps/response.h"
#include "server/auth/hashes.h"
#include "server/run_metadata.h"

namespace runsdk::server {
namespace {

// The record must outlast the run of its last try, which may wait for a person before it ends.
constexpr int64_t kLongestPauseMs = int64_t{365} * 24 * 3600 * 1000;

std::string KeyOfDelivery(const App& app, const std::string& webhook, const std::string& id) {
  return app.id + "-" + HashOf(webhook + " " + id).substr(0, 32);
}

std::string KeyOfTry(const std::string& webhook, const std::string& id, const Tries& tries) {
  const std::string key = "webhook " + webhook + " " + HashOf(id);
  return tries.number > 1 ? key + " " + std::to_string(tries.number) : key;
}

// Why the delivery has failed. None, if it has not, or its run goes on.
std::optional<std::string> FailureIn(const Outcome& outcome) {
  if (HasGivenUp(outcome)) return outcome.error.code + ": " + outcome.error.message;
  if (!outcome.completed()) return std::nullopt;
  const std::optional<Reply> response = ResponseIn(outcome);
  if (!response) return "the server module gave no Response";
  if (response->status < 500 && response->status != 408 && response->status != 429)
    return std::nullopt;
  return "the app answered with " + std::to_string(response->status);
}

bool MayHaveTakenEffect(const CallRecord& call) {
  if (call.reused || call.effect == Effect::kRead || call.status == CallStatus::kWithdrawn)
    return false;
  if (call.status != CallStatus::kFailed)
    return call.effect.has_value() || call.status == CallStatus::kUnknown;
  return call.effect && call.error && MemberOf(call.error->details, "mayHaveTakenEffect") == true;
}

// The functions of the writes that took effect, or may have.
std::vector<std::string> WritesIn(const Outcome& outcome) {
  std::set<std::string> functions;
  for (const CallRecord& call : outcome.calls) {
    if (MayHaveTakenEffect(call)) functions.insert(call.function);
  }
  return {functions.begin(), functions.end()};
}

}  // namespace

ItemChange Deliveries::Put(const App& app, const std::string& key, const Tries& tries,
                           const std::optional<Record<Tries>>& last) const {
  ItemChange change =
      tries_.OwnedBy(app.owner.ToOwner()).Put(key, tries, last ? last->version : "");
  change.ttl_ms = retention_ms_ + kLongestPauseMs;
  return change;
}

// Returns nullopt if AppHost::Serve has yet to start the run that counts for this key.
std::optional<Outcome> Deliveries::LastRunOf(const App& app, const std::string& key) const {
  for (auto run_id = RunWithKey(runtime_, app, key); run_id;) {
    Outcome outcome = runtime_.Get(*run_id).get();
    if (!HasNextRun(outcome)) return outcome;
    run_id = RunWithKey(runtime_, app, KeyAfter(outcome));
  }
  return std::nullopt;
}

Admitted Deliveries::Admit(const App& app, const std::string& webhook,
                           const std::string& webhook_id) const {
  const std::string delivery = KeyOfDelivery(app, webhook, webhook_id);
  for (;;) {
    const std::optional<Record<Tries>> last = tries_.Find(delivery);
    const Tries tries = last ? last->data : Tries();
    const std::string key = KeyOfTry(webhook, webhook_id, tries);
    const std::optional<Outcome> outcome = LastRunOf(app, key);
    if (!outcome || !FailureIn(*outcome)) {
      // A retry needs the earlier run, and a delivery is a retry only while the store has that run.
      const bool is_retry =
          tries.retry_of && !runtime_.Runs({.run_id = tries.retry_of}).get().empty();
      return {.key = key, .retry_of = is_retry ? *tries.retry_of : ""};
    }
    if (outcome->failed() && outcome->error.resumable) {
      // Nobody may resume it once the next try has begun.
      runtime_.Cancel(outcome->run_id).get();
      continue;
    }
    const bool has_written = tries.has_written == true || !WritesIn(*outcome).empty();
    const Tries next{.number = tries.number + 1,
                     .settled_run = outcome->run_id,
                     .retry_of = outcome->run_id,
                     .has_written = has_written};
    std::vector<ItemChange> changes{Put(app, delivery, next, last)};
    if (!has_written) changes.push_back(apps_.failures(app.owner).Remove(delivery));
    tries_.Apply(std::move(changes));
  }
}

void Deliveries::Note(const Outcome& outcome) const {
  static constexpr std::string_view kWebhooks = "http://app/webhooks/";
  const std::vector<std::string> writes = WritesIn(outcome);
  const bool has_reused = std::ranges::any_of(outcome.calls, &CallRecord::reused);
  // A sender that was told of a pause takes that for success, and does not try again.
  const bool would_matter = !writes.empty() || outcome.usage.pauses > 0;
  if (!would_matter && !has_reused) return;
  const std::optional<std::string> trouble = FailureIn(outcome);
  const auto is_of_app = [](const std::string& label) { return label.starts_with(kAppLabel); };
  const bool is_repaired = !trouble && has_reused && outcome.completed();
  if (!(is_repaired || (trouble && would_matter)) ||
      std::ranges::none_of(outcome.labels, is_of_app))
    return;
  const RunInfo run = runtime_.Describe(outcome.run_id).get();
  const auto metadata = run.metadata.As<RunMetadata>();
  if (!metadata.app_id || metadata.is_test || !TextIn(run.input, "url").starts_with(kWebhooks))
    return;
  const std::optional<App> app = apps_.FindById(*metadata.app_id);
  if (!app) return;
  FailedDelivery failure{.app = app->name,
                         .webhook = TextIn(run.input, "url").substr(kWebhooks.size()),
                         .webhook_id = TextIn(run.input["headers"], "webhook-id"),
                         .run_id = run.run_id,
                         .failed_at = WallTime(),
                         .message = VisibleText(trouble.value_or("").substr(0, 1000)),
                         .writes = writes};
  failure.id = KeyOfDelivery(*app, failure.webhook, failure.webhook_id);
  const Space<FailedDelivery> failures = apps_.failures(app->owner);
  if (is_repaired) {
    failures.Apply({failures.Remove(failure.id)});
    return;
  }
  for (;;) {
    const std::optional<Record<Tries>> last = tries_.Find(failure.id);
    if (last && last->data.settled_run == run.run_id) return;
    Tries tries = last ? last->data : Tries();
    // A worker may report a run after a later try has ended.
    if (LastRunOf(*app, KeyOfTry(failure.webhook, failure.webhook_id, tries))
            .value_or(Outcome())
            .run_id != run.run_id)
      return;
    tries.settled_run = run.run_id;
    if (tries_.Apply({Put(*app, failure.id, tries, last), failures.Put(failure.id, failure)}))
      return;
  }
}

void Deliveries::RecordOwners(Runtime& runtime) {
  const Space<Tries> tries(runtime, kSpace);
  for (const App& app : StoredApps(runtime).ListAll())
    tries.OwnedBy(app.owner.ToOwner()).RecordOwner({.prefix = app.id + "-"});
  // The rest are of removed apps, and hold only ids and hashes.
  tries.RecordOwner();
}

}  // namespace runsdk::server
