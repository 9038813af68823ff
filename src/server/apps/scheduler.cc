#include "server/apps/scheduler.h"

#include <algorithm>

#include "base/os/completion.h"

namespace runsdk::server {

void Scheduler::Poll() {
  const std::vector<Record<Firing>> due =
      host_.apps().firings().Due(static_cast<int64_t>(started_.size()) + 64);
  // Another server has moved those on.
  std::erase_if(started_, [&](const auto& one) {
    return std::ranges::count(due, one.first, &Record<Firing>::key) == 0;
  });
  std::exception_ptr trouble;
  for (const Record<Firing>& record : due) {
    try {
      Advance(record);
    } catch (const std::exception&) {
      trouble = std::current_exception();
    }
  }
  if (trouble) std::rethrow_exception(trouble);
}

bool Scheduler::IsPaused(const std::optional<std::string>& run_id) const {
  return run_id && !run_id->empty() &&
         !runtime_.Runs({.run_id = run_id, .state = RunState::kPaused}).get().empty();
}

bool Scheduler::Skips(const App& app, const Firing& firing) const {
  const auto skip = [&](const char* why) {
    host_.log().NoteSkipped(app, "/schedules/" + firing.schedule, why);
    return true;
  };
  if (IsPaused(firing.last_run)) return skip("skipped, since the schedule's last run is paused");
  if (host_.IsStopped(app)) return skip("skipped, since the access of the app's owner is revoked");
  return false;
}

void Scheduler::NoteMissedTimes(const App& app, const Firing& firing, const Schedule& schedule) {
  const Time now = WallTime();
  // No schedule comes more often, so this spares most firings a look at the cron expression.
  if (now - firing.due_at < std::chrono::seconds(1)) return;
  const auto next = analyzer_.NextTimes({{firing.schedule, schedule}}, firing.due_at);
  if (!next.empty() && next.begin()->second <= now)
    host_.log().NoteSkipped(
        app, "/schedules/" + firing.schedule,
        "some times were skipped, since no server was up or the last run was still running");
}

void Scheduler::Advance(const Record<Firing>& record) {
  const auto started = started_.find(record.key);
  if (started != started_.end() &&
      started->second.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return;
  const Space<Firing> firings = host_.apps().firings();
  Firing firing = record.data;
  const std::optional<App> app = host_.apps().FindById(firing.app_id);
  if (!app || !app->manifest.schedules || !app->manifest.schedules->contains(firing.schedule)) {
    firings.Apply({firings.Remove(record.key)});
    return;
  }
  const Schedule& schedule = app->manifest.schedules->at(firing.schedule);
  // A new version has firings of its own, but only from when it came.
  const bool is_live = app->version == firing.version;
  if (started == started_.end() && (is_live || firing.due_at <= app->updated_at) &&
      !Skips(*app, firing)) {
    const AppRequest request{
        .method = "POST",
        .target = "/schedules/" + firing.schedule,
        .headers = {{"content-type", "application/json"}},
        .body = std::string(Value::Object({{"time", FormatTime(firing.due_at)}}).text()),
        .key = "schedule " + firing.schedule + " " + FormatTime(firing.due_at)};
    started_[record.key] =
        internal::FutureOf<Outcome>([&](const auto& done) { host_.Serve(*app, request, done); });
    return;
  }
  if (started != started_.end()) {
    // Then it may not have begun, and so is tried again.
    const Outcome outcome = started_.extract(started).mapped().get();
    if (outcome.error.code == code::kOverloaded || outcome.error.code == code::kStoreFailed ||
        outcome.error.code == code::kRuntimeClosed)
      return;
    firing.last_run = outcome.run_id;
    if (is_live) NoteMissedTimes(*app, firing, schedule);
  }
  std::vector<ItemChange> changes{firings.Remove(record.key, record.version)};
  if (const auto next =
          analyzer_.NextTimes({{firing.schedule, schedule}}, std::max(WallTime(), firing.due_at));
      is_live && !next.empty()) {
    firing.due_at = next.begin()->second;
    changes.push_back(firings.OwnedBy(app->owner.ToOwner()).Put(firing.key(), firing));
  }
  firings.Apply(std::move(changes));
}

}  // namespace runsdk::server
