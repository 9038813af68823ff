// What the bar around an app asks for: the requests that wait, and the runs that have ended.

#include <set>

#include "server/apps/response.h"
#include "server/routes/app_requests.h"
#include "server/routes/page_requests.h"

namespace runsdk::server {
namespace {

struct ActivityBody {
  std::optional<std::vector<std::string>> runIds;
};
RUNSDK_STRUCT(ActivityBody, runIds)

Value EndingOf(const std::string& run_id, const std::optional<RunInfo>& run) {
  ValueWriter out;
  out.BeginObject().Member("runId", run_id);
  if (!run) return out.EndObject().Finish();
  const std::string target = TextIn(run->input, "url").substr(std::size("http://app") - 1);
  out.Member("method", TextIn(run->input, "method"))
      .Member("path", target.substr(0, std::min<size_t>(target.find('?'), 200)));
  if (run->outcome.completed()) {
    const std::optional<Reply> response = ResponseIn(run->outcome);
    out.Member("status", response ? response->status : 500);
  } else {
    const RunTrouble trouble = TroubleOf(run->outcome);
    out.Member("status", trouble.status).Member("problem", trouble.message);
  }
  return out.EndObject().Finish();
}

// Returns nothing while the run goes on.
std::optional<Value> FindEnding(Services& services, const App& app, const std::string& run_id) {
  // Far cheaper than the run itself, whose input may be an upload.
  const std::vector<RunSummary> runs =
      services.runtime
          .Runs({.run_id = run_id, .scope = app.owner.scope, .principal = app.owner.principal})
          .get();
  if (runs.empty()) return EndingOf(run_id, std::nullopt);
  if (runs[0].state == RunState::kPaused || runs[0].state == RunState::kRunning)
    return std::nullopt;
  const std::optional<RunInfo> run = FindRunOfApp(services, app, run_id);
  if (run && run->run_id != run_id && !run->outcome.completed() && !HasGivenUp(run->outcome))
    return std::nullopt;
  return EndingOf(run_id, run);
}

void SendActivity(Services& services, const HttpContext& http) {
  static constexpr size_t kMostRuns = 500;
  static constexpr size_t kMostRequests = 20;
  // A page fetches the answer of each, and must stay within its owner's rate.
  static constexpr size_t kMostEndings = 25;
  const auto run_ids = http.Body<ActivityBody>().runIds.value_or(std::vector<std::string>());
  if (run_ids.size() > kMostRuns) throw BadRequest("give at most 500 runIds");
  const App app = AppOf(services, http);
  const Inbox::Page pending = services.inbox.Find(http.who, {.access = {.scope = app.owner.scope},
                                                             .principal = app.owner.principal,
                                                             .label = app.UniqueLabel(),
                                                             .limit = INT32_MAX});
  std::set<std::string> asking;
  std::vector<Value> requests;
  for (const Inbox::Entry& entry : pending.entries) {
    asking.insert(entry.facts->run_id);
    if (requests.size() < kMostRequests)
      requests.push_back(Value::Object({{"id", entry.mark.id}, {"runId", entry.facts->run_id}}));
  }
  std::vector<Value> ended;
  for (const std::string& run_id : run_ids) {
    if (ended.size() == kMostEndings) break;
    if (asking.contains(run_id)) continue;
    if (std::optional<Value> ending = FindEnding(services, app, run_id))
      ended.push_back(std::move(*ending));
  }
  http.SendJson(
      Value::Object({{"pending", pending.total}, {"requests", requests}, {"ended", ended}}));
}

}  // namespace

void AddAppActivityRoutes(Services& services) {
  services.router.Add(
      {"POST", "/v1/apps/{app}/activity", Permission::kRunOrDecide, services.Bind(SendActivity)});
}

}  // namespace runsdk::server
