#pragma once

// The routes of the server. openapi.json describes the routes under /v1.

#include "server/apps/deliveries.h"
#include "server/apps/host.h"
#include "server/notify/inbox.h"
#include "server/routes/deadlines.h"
#include "server/routes/router.h"
#include "server/routes/run_list.h"
#include "server/routes/streams.h"

namespace runsdk::server {

// The path to which a browser is redirected after the login of an MCP server.
inline constexpr char kLoginPath[] = "/login/callback";

// The parts of the server that the routes use.
struct Services {
  // Makes the handler of a route from a function that needs these services.
  auto Bind(void (*handle)(Services&, const HttpContext&)) {
    return [this, handle](const HttpContext& http) { handle(*this, http); };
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
  // The host functions of every run that does not belong to an app.
  FunctionSet functions;
  ConcurrencyLimit running{64, "runs"};
};

void AddRunRoutes(Services& services);
void AddOversightRoutes(Services& services);
void AddMetricRoutes(Services& services);
void AddPageRoutes(Services& services);
void AddAppRoutes(Services& services);
void AddAppServingRoutes(Services& services);

// Resumes a run of this server. Returns without waiting for the outcome.
void Resume(Services& services, const RunInfo& run, Callback<Outcome> done);

// Returns the user's own app that the first placeholder of the path names. Throws NOT_FOUND if the
// user has no such app.
App AppOf(Services& services, const HttpContext& http);

// An HTML reply. Its content security policy allows scripts, styles and connections only from this
// server, and frames only from `frames`.
Reply PageReply(std::string html, const std::string& frames = "'none'");
// A 401 reply with the inbox's page, which then asks for a token.
Reply SignedOutReply();

}  // namespace runsdk::server
