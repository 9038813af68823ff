#pragma once

// Converts between HTTP and the server module of an app.

#include <optional>

#include "server/http.h"

namespace runsdk::server {

// Keeps only the headers of an HTTP request that a server module may see.
Headers HeadersForApp(const Headers& headers);

// Returns the Response of a completed run, or nothing if the module returned something else.
std::optional<Reply> ResponseIn(const Outcome& outcome);

// Returns the Location of a redirect or a 201 as a path of the app, with its query and fragment.
// Returns nothing if it leads out of the app. `target` is that of the HTTP request.
std::optional<std::string> LocationIn(const Outcome& outcome, const std::string& target);

// Whether the run has failed and no worker will resume it. A person may still be able to resume it.
bool HasGivenUp(const Outcome& outcome);

}  // namespace runsdk::server
