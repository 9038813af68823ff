#pragma once

// The routes of the server. openapi.json describes those under /v1.

#include "server/apps/deliveries.h"
#include "server/apps/host.h"
#include "server/notify/inbox.h"
#include "server/routes/deadlines.h"
#include "server/routes/router.h"
#include "server/routes/run_list.h"
#include "server/routes/streams.h"

namespace runsdk::server {

// Where a browser comes back to from the login of an MCP server.
inline constexpr char kLoginPath[] = "/login/callback";

// What they work with.
struct Services {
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
  // Those of a run that is not an app's.
  FunctionSet functions;
  ConcurrencyLimit running{64, "runs"};
};

void AddRunRoutes(Services& services);
void AddOversightRoutes(Services& services);
void AddMetricRoutes(Services& services);
void AddPageRoutes(Services& services);
void AddAppRoutes(Services& services);
void AddAppServingRoutes(Services& services);

// Goes on with a run of this server. It does not wait for the run.
void Resume(Services& services, const RunInfo& run, Callback<Outcome> done);

// The one that the first step of the path names, of those that are the visitor's own.
App AppOf(Services& services, const HttpContext& http);

// With a content policy that allows only what it has of this server, and `frames`.
Reply PageReply(std::string html, const std::string& frames = "'none'");
// The inbox, which then asks for a token.
Reply SignedOutReply();

}  // namespace runsdk::server
