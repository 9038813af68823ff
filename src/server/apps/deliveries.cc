#include "server/apps/deliveries.h"

#include <algorithm>
#include <set>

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
  if (call.effect == Effect::kRead || call.status == CallStatus::kWithdrawn) return false;
  if (call.status != CallStatus::kFailed)
    return call.effect.has_value() || call.status == CallStatus::kUnknown;
  // With these the function did its work, and only its result was lost.
  const std::string error = call.error ? call.error->code : "";
  return call.effect && (error == code::kNotSerializable || error == code::kSizeLimit ||
                         error == code::kResponseTooLarge);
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

std::variant<std::string, Outcome> Deliveries::Admit(const App& app, const std::string& webhook,
                                                     const std::string& webhook_id) const {
  const std::string delivery = KeyOfDelivery(app, webhook, webhook_id);
  for (;;) {
    const std::optional<Record<Tries>> last = tries_.Find(delivery);
    const int64_t number = last ? last->data.number : 1;
    std::string key = "webhook " + webhook + " " + HashOf(webhook_id);
    if (number > 1) key += " " + std::to_string(number);
    const std::vector<RunSummary> runs = runtime_
                                             .Runs({.application = kApplication,
                                                    .scope = app.owner.scope,
                                                    .idempotency_key = app.KeyOfRun(key)})
                                             .get();
    if (runs.empty()) return key;
    Outcome outcome = runtime_.Get(runs[0].run_id).get();
    if (!FailureIn(outcome)) return key;
    if (!WritesIn(outcome).empty()) return outcome;
    if (outcome.failed() && outcome.error.resumable) {
      // Nobody may resume it once the next try has begun.
      runtime_.Cancel(outcome.run_id).get();
      continue;
    }
    tries_.Apply({Put(app, delivery, {.number = number + 1, .settled_run = outcome.run_id}, last),
                  apps_.failures(app.owner).Remove(delivery)});
  }
}

void Deliveries::Note(const Outcome& outcome) const {
  static constexpr std::string_view kWebhooks = "http://app/webhooks/";
  const std::vector<std::string> writes = WritesIn(outcome);
  // A sender that was told of a pause takes that for success, and does not try again.
  if (writes.empty() && outcome.usage.pauses == 0) return;
  const std::optional<std::string> trouble = FailureIn(outcome);
  const auto is_of_app = [](const std::string& label) { return label.starts_with(kAppLabel); };
  if (!trouble || std::ranges::none_of(outcome.labels, is_of_app)) return;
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
                         .message = VisibleText(trouble->substr(0, 1000)),
                         .writes = writes};
  failure.id = KeyOfDelivery(*app, failure.webhook, failure.webhook_id);
  for (;;) {
    const std::optional<Record<Tries>> last = tries_.Find(failure.id);
    if (last && last->data.settled_run == run.run_id) return;
    const Tries tries{.number = last ? last->data.number : 1, .settled_run = run.run_id};
    if (tries_.Apply({Put(*app, failure.id, tries, last),
                      apps_.failures(app->owner).Put(failure.id, failure)}))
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
