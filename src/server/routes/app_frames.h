#pragma once

// The frame with an opaque origin, in which an app's pages run if the app has no origin of its own.

#include <string>

#include "server/routes/routes.h"

namespace runsdk::server {

struct OpaqueFrame {
  // The frame's files are under /frames/TICKET/.
  std::string ticket;
  // What the shell's content security policy must allow as frame-src.
  std::string sources;
};

// Makes a ticket, which admits nothing until the shell takes a lease for it.
OpaqueFrame OpenOpaqueFrame(Services& services, const HttpContext& http, const App& app);

}  // namespace runsdk::server
