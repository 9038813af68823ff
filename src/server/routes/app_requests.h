#pragma once

// How an HTTP request reaches the server module of an app, and how its run becomes the reply.

#include <string>

#include "server/routes/routes.h"

namespace runsdk::server {

// `path` is the path that the server module sees.
AppRequest RequestForApp(const Incoming& incoming, const std::string& path);
// Like AppHost::Serve, but `done` is not called if the client has been answered by its deadline.
void ServeWithDeadline(Services& services, const App& app, AppRequest request,
                       const Deadlines::Hooks& hooks, Callback<Outcome> done);
// With the `target` of the AppRequest, a Location within the app is let through. It becomes
// /apps/NAME/api/PATH for the server module, and /apps/NAME#/PATH for a page.
Reply ReplyOfApp(const std::string& app, const Outcome& outcome, const std::string& target = "");
// Returns the target of the AppRequest that started a run, or "" if it was not under /api/.
std::string ApiTargetOf(const RunInfo& run);
// Returns the run, or the run that has taken its place if it was outdated. Returns nullopt if the
// app has no such run.
std::optional<RunInfo> FindRunOfApp(Services& services, const App& app, const std::string& run_id);

}  // namespace runsdk::server
