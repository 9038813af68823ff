#pragma once

// The routes of the server. openapi.json describes those under /v1.

#include "server/apps/deliveries.h"
#include "server/apps/host.h"
#include "server/notify/inbox.h"
#include "server/routes/deadlines.h"
#include "server/routes/router.h"
#include "server/routes/streams.h"
#include "server/routes/run_list.h"

namespace runsdk::server {

// Where a browser comes back to from the login of an MCP server.
inline constexpr char kLoginPath[] = "/login/callback";

// What they work with.
struct Site {
  Runtime& runtime;
  Guard& guard;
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
  Seats running{64, "runs"};
};

void AddRunRoutes(Site& site);
void AddOversightRoutes(Site& site);
void AddMetricRoutes(Site& site);
void AddPageRoutes(Site& site);
void AddAppRoutes(Site& site);
void AddAppServingRoutes(Site& site);

// Goes on with a run of this server. It does not wait for the run.
void Resume(Site& site, const RunInfo& run, Callback<Outcome> done);

// The one that the first step of the path names, of those that are the visitor's own.
App AppOf(Site& site, const Visit& visit);

// With a content policy that allows only what it has of this server, and `frames`.
Reply PageReply(std::string html, const std::string& frames = "'none'");
// The inbox, which then asks for a token.
Reply SignedOutReply();

}  // namespace runsdk::server
