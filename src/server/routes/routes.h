#pragma once

// The routes of the server. openapi.json describes the routes under /v1.

#include "server/apps/deliveries.h"
#include "server/apps/host.h"
#include "server/notify/inbox.h"
#include "server/routes/deadlines.h"
#include "server/routes/router.h"
#include "server/routes/run_list.h"
#include "server/routes/streams.h"
#include "server/shapes.h"

namespace runsdk::server {

// The path to which a browser is redirected after the login of an MCP server.
inline constexpr char kLoginPath[] = "/login/callback";

// The parts of the server that the routes use.
struct Services {
  // Makes the handler of a route from a function that needs these services.
  auto Bind(void (*handle)(Services&, const HttpContext&)) {
    return [this, handle](const HttpContext& http) { handle(*this, http); };
  }

  const FunctionSet& FunctionsFor(bool in_session) const {
    return in_session ? session_functions : functions;
  }

  Runtime& runtime;
  AccessControl& access;
  Router& router;
  Streams& streams;
  Privacy& privacy;
  Inbox& inbox;
  RunList& runs;
  Deadlines& deadlines;
  AppHost& apps;
  const Deliveries& deliveries;
  // The host functions of every run that does not belong to an app. The second set has the same
  // functions, for runs in a session: see AppFunctions::Functions.
  FunctionSet functions;
  FunctionSet session_functions;
  ConcurrencyLimit running{64, "runs"};
  ConcurrencyLimit signing_in{256, "sign-ins"};
  // For each app. They must leave its pages some of a browser's six connections.
  ConcurrencyLimit held_resources{3, "images and downloads that wait"};
};

void AddRunRoutes(Services& services);
void AddListRoutes(Services& services);
void AddSessionRoutes(Services& services);
void AddGrantRoutes(Services& services);
void AddRevocationRoutes(Services& services);
void AddOversightRoutes(Services& services);
void AddDecisionRoutes(Services& services);
void AddMetricRoutes(Services& services);
void AddPageRoutes(Services& services);
void AddSignInRoutes(Services& services);
void AddAppRoutes(Services& services);
void AddAppOriginRoutes(Services& services);
void AddAppPageRoutes(Services& services);
void AddAppFrameRoutes(Services& services);
void AddAppRequestRoutes(Services& services);
void AddAppActivityRoutes(Services& services);
void AddAppWebhookRoutes(Services& services);
void AddAppLogRoutes(Services& services);

// Like HttpContext::Then, but holds one of the user's slots for runs until the operation has ended.
// Throws a 429 if the user has no free slot.
template <class T, class Step>
Callback<T> ThenInSlot(Services& services, const HttpContext& http, Step step) {
  return [slot = services.running.Take(KeyOf(http.who)),
          next = http.Then<T>(std::move(step))](Result<T> result) { next(std::move(result)); };
}

// A ThenInSlot that sends the operation's result.
template <class T>
Callback<T> SendingShape(Services& services, const HttpContext& http) {
  return ThenInSlot<T>(
      services, http, [](const HttpContext& to, const T& result) { to.SendJson(ShapeOf(result)); });
}

// Resumes a run of this server. Returns without waiting for the outcome.
void Resume(Services& services, const RunInfo& run, Callback<Outcome> done);

// Returns the name of the session that a body gives, or "" if it gives none. Throws a 400 for a
// name that could not be part of a path.
std::string SessionNameOf(const std::optional<std::string>& given);

// Returns the user's own app that the first placeholder of the path names. Throws NOT_FOUND if the
// user has no such app.
App AppOf(Services& services, const HttpContext& http);

// An HTML reply. Its content security policy allows scripts, styles and connections only from this
// server, and frames only from `frames`. If `app_origin` is given, it allows connections to that
// origin and frames from it too.
Reply PageReply(std::string html, const std::string& frames = "'none'",
                const std::string& app_origin = "");
// A 401 reply with the inbox's page, which then asks the user to sign in.
Reply SignedOutReply();

}  // namespace runsdk::server
