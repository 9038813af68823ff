#pragma once

// The HTTP requests that the pages of an app send to its server module. A page gets the app's own
// answer however long the run takes, and holds no connection while the run waits for a person.
//
// If the run pauses or is slow, the client is sent to the address of the answer, which is the URL
// that it asked for with `runsdk-run=ID` added. Relative links in the answer thus keep their
// meaning, and asking again never starts a second run.

#include <optional>
#include <string>

#include "server/routes/routes.h"

namespace runsdk::server {

// Whether the client is a page, and not a program that polls for itself.
bool IsFromPage(const HttpContext& http);

// Starts a run for `request`, or finds the run that the URL names, and replies now or later.
void ServePageRequest(Services& services, const HttpContext& http, const App& app,
                      AppRequest request);

struct RunTrouble {
  int status = 500;
  // Whole sentences for the person who uses the app.
  std::string message;
};

// Says why a run that has given up has no answer.
RunTrouble TroubleOf(const Outcome& outcome);

}  // namespace runsdk::server
