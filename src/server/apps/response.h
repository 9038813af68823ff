#pragma once

// Converts between HTTP and the server module of an app.

#include <optional>

#include "server/http.h"

namespace runsdk::server {

// Keeps only the headers of an HTTP request that a server module may see.
Headers HeadersForApp(const Headers& headers);

// Returns the Response of a completed run, or nothing if the module returned something else.
std::optional<Reply> ResponseIn(const Outcome& outcome);

// Whether the run has failed and no worker will resume it. A person may still be able to resume it.
bool HasGivenUp(const Outcome& outcome);

}  // namespace runsdk::server
