#pragma once

// How an HTTP request reaches the server module of an app, and how its run becomes the reply.

#include <string>

#include "server/routes/routes.h"

namespace runsdk::server {

// `path` is the path that the server module sees.
AppRequest RequestForApp(const Incoming& incoming, const std::string& path);
Reply ReplyOfApp(const std::string& app, const Outcome& outcome);

}  // namespace runsdk::server
