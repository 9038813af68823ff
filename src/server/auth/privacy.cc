#include "server/auth/privacy.h"

#include <algorithm>
#include <array>

#include "server/auth/roles.h"
#include "server/run_metadata.h"

namespace runsdk::server {
namespace {

constexpr size_t kMaxKnownRuns = 200'000;
constexpr std::array kFunctionsOfApps{
    "apps.list",     "apps.versions", "apps.read", "apps.diff",    "apps.create", "apps.push",
    "apps.rollback", "apps.remove",   "apps.logs", "apps.request", "apps.shared"};

// The source has the files of a push before it makes that call, and even if it never does.
bool MentionsCallOfApps(const std::string& source) {
  return std::ranges::any_of(kFunctionsOfApps, [&](const char* name) {
    return source.find(std::string(name) + "(") != std::string::npos;
  });
}

bool IsPrivate(const RunInfo& run) {
  if (!CanReachApps(run.application) || run.principal.empty()) return false;
  if (run.application == kApplication && run.metadata.kind() == Value::Kind::kObject &&
      run.metadata["app_id"].kind() == Value::Kind::kString)
    return true;
  if (run.outcome.session && std::ranges::count(run.outcome.labels, kSessionAppsLabel) > 0)
    return true;
  return MentionsCallOfApps(run.source) ||
         std::ranges::any_of(run.outcome.calls, IsCallOfApps, &CallRecord::function);
}

bool LooksPrivate(const Request& request) {
  const auto is_of_app = [](const LabelOrigin& origin) {
    return !origin.call && origin.label.starts_with(kAppLabel);
  };
  return std::ranges::any_of(request.labels, is_of_app) || IsCallOfApps(request.function) ||
         (request.plan &&
          std::ranges::any_of(request.plan->steps, IsCallOfApps, &PlanStep::function));
}

}  // namespace

bool CanReachApps(const std::string& application) { return application.starts_with("runsdk-"); }

bool IsCallOfApps(const std::string& function) {
  return std::ranges::count(kFunctionsOfApps, function) > 0;
}

std::vector<std::string> SessionLabelsOf(const std::string& source) {
  if (!MentionsCallOfApps(source)) return {};
  return {kSessionAppsLabel};
}

void KeepSessionPrivate(const std::string& source, RunOptions& options) {
  if (!options.session.empty())
    std::ranges::move(SessionLabelsOf(source), std::back_inserter(options.labels));
}

bool Privacy::IsOwnerOrAdmin(const Identity& who, const User& owner) {
  return SeesAll(who) || (who.home() == owner.scope && who.name == owner.principal);
}

bool Privacy::Shows(const Identity& who, const RunInfo& run) {
  return IsOwnerOrAdmin(who, {run.scope, run.principal}) || !IsPrivate(run);
}

bool Privacy::Shows(const Identity& who, const RunSummary& run) {
  if (SeesAll(who) || !CanReachApps(run.application)) return true;
  const std::optional<User> owner = OwnerOfRun(run.run_id);
  return !owner || IsOwnerOrAdmin(who, *owner);
}

bool Privacy::Shows(const Identity& who, const Grant& grant) {
  const User owner{grant.scope, grant.principal};
  if (IsOwnerOrAdmin(who, owner) || !CanReachApps(grant.application) ||
      std::ranges::count(grant.by, who.name) > 0)
    return true;
  if (!grant.run_id.empty()) return !OwnerOfRun(grant.run_id);
  // A grant for a principal does not say which run it came from, so it may be an app's.
  return !IsCallOfApps(grant.function) &&
         (grant.application != kApplication || !apps_.HasHadApps(owner));
}

bool Privacy::Shows(const Identity& who, const Request& request) {
  const std::optional<Audience> audience = SeesAll(who) ? std::nullopt : AudienceOf(request);
  return !audience || Shows(who, *audience);
}

bool Privacy::Shows(const Identity& who, const Audience& audience) const {
  return IsOwnerOrAdmin(who, audience.owner) || HasAnyRole(who, audience.roles, runtime_.policy());
}

std::optional<Audience> Privacy::AudienceOf(const Request& request) {
  if (!LooksPrivate(request) || !OwnerOfRun(request.run_id)) return std::nullopt;
  Audience audience{.owner = {request.scope, request.principal}};
  for (const Approvers& approvers : request.approvers)
    std::ranges::copy(approvers.roles, std::back_inserter(audience.roles));
  return audience;
}

bool Privacy::Remembers(const std::string& run_id) {
  const std::scoped_lock lock(mutex_);
  return owners_.contains(run_id);
}

std::optional<User> Privacy::OwnerOfRun(const std::string& run_id) {
  if (const std::scoped_lock lock(mutex_); owners_.contains(run_id)) return owners_.at(run_id);
  std::optional<RunInfo> found;
  try {
    found = runtime_.Describe(run_id).get();
  } catch (const Error& error) {
    if (error.code() == code::kStoreFailed || error.code() == code::kRuntimeClosed) throw;
    // It is gone or cannot be read, and so is for nobody but admins.
    return User();
  }
  const RunInfo& run = *found;
  auto owner = IsPrivate(run) ? std::optional(User{run.scope, run.principal}) : std::nullopt;
  if (owner || run.outcome.completed() || (run.outcome.failed() && !run.outcome.error.resumable)) {
    const std::scoped_lock lock(mutex_);
    if (owners_.size() >= kMaxKnownRuns) owners_.clear();
    owners_[run_id] = owner;
  }
  return owner;
}

}  // namespace runsdk::server
