#pragma once

#include <string>
#include <vector>

#include "server/apps/code.h"

namespace runsdk::server {

// Says what in the app's pages will not work in a frame with an opaque origin, each as
// "public/app.js:12: ...". Returns nothing unless a server that runs on the store lacks origins for
// apps. Blocks.
std::vector<std::string> OpaqueFrameWarnings(Runtime& runtime, const AppFiles& files);

}  // namespace runsdk::server
