#include "server/apps/removal.h"

#include <algorithm>

#include "server/apps/deliveries.h"
#include "server/apps/log/stored_log.h"
#include "server/apps/storage.h"
#include "server/auth/privacy.h"
#include "server/run_metadata.h"

namespace runsdk::server {
namespace {

// How long servers leave the first erasure to the process that has removed the app.
constexpr std::chrono::milliseconds kRemoversHeadStart(2000);
constexpr std::chrono::milliseconds kFirstLookAfter(1000);
constexpr std::chrono::hours kLastLookAfter(1);
constexpr char kRemover[] = "the removal of an app";

App AppThatWas(const RemovedApp& removed) {
  return {.id = removed.id, .owner = removed.owner, .name = removed.name};
}

// Whether the run has done nothing but change, read or try this app. A run of a session is kept,
// because erasing it would take variables from the session. A run that asks for a removal holds
// only the app's name, and may be the one that is waiting for this erasure.
bool IsOnlyAboutApp(const Outcome& outcome, const std::string& name) {
  const auto names_app = [&](const CallRecord& call) {
    return IsCallOfApps(call.function) && call.function != "apps.remove" &&
           call.args[0].kind() == Value::Kind::kObject &&
           call.args[0]["app"].text() == Value(name).text();
  };
  const auto is_listing = [](const CallRecord& call) {
    return call.function == "apps.list" || call.function == "apps.shared";
  };
  return !outcome.session && std::ranges::any_of(outcome.calls, names_app) &&
         std::ranges::all_of(outcome.calls, [&](const CallRecord& call) {
           return names_app(call) || is_listing(call);
         });
}

// Gives nothing for a run or a request that is gone or cannot be read.
template <class T>
std::optional<T> UnlessGone(std::future<T> result) {
  try {
    return result.get();
  } catch (const Error& error) {
    if (error.code() == code::kStoreFailed || error.code() == code::kRuntimeClosed) throw;
    return std::nullopt;
  }
}

}  // namespace

void AppRemovals::Remove(const App& app) const {
  const Time now = WallTime();
  const RemovedApp removed{.id = app.id,
                           .owner = app.owner,
                           .name = app.name,
                           .removed_at = now,
                           .due_at = now + kRemoversHeadStart};
  apps_.Remove(app, removed_.OwnedBy(app.owner.ToOwner()).Put(app.id, removed));
  if (const auto record = removed_.Find(app.id)) Erase(*record);
}

void AppRemovals::Poll() const {
  std::exception_ptr trouble;
  for (const Record<RemovedApp>& record : removed_.Load()) {
    try {
      if (record.data.due_at <= WallTime()) Erase(record);
    } catch (const Error&) {
      trouble = std::current_exception();
    }
  }
  if (trouble) std::rethrow_exception(trouble);
}

void AppRemovals::Erase(const Record<RemovedApp>& record) const {
  RemovedApp removed = record.data;
  const App app = AppThatWas(removed);
  // The items go first, because erasing runs also clears deleted bytes from the store's file.
  EraseItems(app);
  if (!removed.is_erased || MayHaveRuns(app, removed.removed_at)) {
    RevokeGrants(app);
    EraseRuns(app, removed.is_erased ? std::vector<std::string>() : RunsAboutCode(removed));
    // A run can write until it is cancelled.
    EraseItems(app);
  }
  const Time now = WallTime();
  const auto age = now - removed.removed_at;
  removed.due_at = now + (removed.is_erased ? std::max(age, kFirstLookAfter) : kFirstLookAfter);
  removed.is_erased = true;
  removed_.Apply(
      {age > kLastLookAfter
           ? removed_.Remove(app.id, record.version)
           : removed_.OwnedBy(app.owner.ToOwner()).Put(app.id, removed, record.version)});
}

void AppRemovals::EraseRuns(const App& app, std::vector<std::string> run_ids) const {
  runtime_
      .Erase({.scope = app.owner.scope,
              .principal = app.owner.principal,
              .by = kRemover,
              .label = app.UniqueLabel(),
              .run_ids = std::move(run_ids)})
      .get();
}

void AppRemovals::EraseItems(const App& app) const {
  EraseStorage(runtime_, app);
  Deliveries::Erase(runtime_, app);
  apps_.failures(app.owner).Erase({.prefix = app.id});
  std::vector<ItemChange> changes = StoredLog(runtime_, app.owner, app.id).Removal();
  for (const Record<Firing>& firing : apps_.firings().Load()) {
    if (firing.data.app_id == app.id) changes.push_back(apps_.firings().Remove(firing.key));
  }
  removed_.Apply(std::move(changes));
}

// A grant for all of the principal's runs outlasts the run whose request it came from.
void AppRemovals::RevokeGrants(const App& app) const {
  const auto& [scope, principal] = app.owner;
  for (const Grant& grant : runtime_.Grants({.scope = scope, .principal = principal}).get()) {
    const std::optional<RequestInfo> info = UnlessGone(runtime_.DescribeRequest(grant.request_id));
    if (info && grant.run_id.empty() &&
        std::ranges::count(info->request.labels, app.UniqueLabel(), &LabelOrigin::label) > 0)
      UnlessGone(runtime_.RevokeGrant(grant.id, {.by = kRemover, .scope = scope}));
  }
}

// An erasure goes through the store's whole file, so it is repeated only if it may find something.
bool AppRemovals::MayHaveRuns(const App& app, Time removed_at) const {
  static constexpr int64_t kNewestRuns = 1000;
  static constexpr std::chrono::minutes kLongestRequest(10);
  const std::vector<RunSummary> runs = runtime_
                                           .Runs({.application = kApplication,
                                                  .scope = app.owner.scope,
                                                  .principal = app.owner.principal,
                                                  .limit = kNewestRuns,
                                                  .newest_first = true})
                                           .get();
  if (std::ssize(runs) == kNewestRuns && runs.back().started_at > removed_at - kLongestRequest)
    return true;
  return std::ranges::any_of(runs, [label = app.UniqueLabel()](const RunSummary& run) {
    return std::ranges::count(run.labels, label) > 0;
  });
}

std::vector<std::string> AppRemovals::RunsAboutCode(const RemovedApp& removed) const {
  const auto& [scope, principal] = removed.owner;
  std::vector<std::string> ids;
  for (const RunSummary& run :
       runtime_.Runs({.scope = scope, .principal = principal, .function = "apps"}).get()) {
    // A run that is under way may go on to do something else.
    if (!CanReachApps(run.application) || run.started_at > removed.removed_at ||
        run.state == RunState::kRunning)
      continue;
    const std::optional<Outcome> outcome = UnlessGone(runtime_.Get(run.run_id));
    if (outcome && IsOnlyAboutApp(*outcome, removed.name)) ids.push_back(run.run_id);
  }
  return ids;
}

}  // namespace runsdk::server
