#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runsdk/runsdk.h"

namespace runsdk::server {

// The `application` of the runs that the server drives.
inline constexpr char kApplication[] = "runsdk-serve";
// The `application` of the runs of `runsdk run`, and of those of `runsdk mcp`.
inline constexpr char kCliApplication[] = "runsdk-cli";
inline constexpr char kMcpApplication[] = "runsdk-mcp";
// Each run of an app has two labels: app:NAME, for policies to match, and app:NAME:ID. The second
// label keeps a grant from applying to another app that later takes the same name.
inline constexpr char kAppLabel[] = "app:";
// In a session, the `apps` functions have this label. The session passes it on to its later runs,
// whose variables may hold an app's code, and the label makes those runs private.
inline constexpr char kSessionAppsLabel[] = "apps";

// The metadata that the server stores with each of its runs. It holds all that the server needs to
// resume the run.
struct RunMetadata {
  // These two fields are set for the run of an app.
  std::optional<std::string> app_id{};
  std::optional<int64_t> version{};
  // Set if that run serves a test request.
  std::optional<bool> is_test{};
  // Set if that run follows others of its HTTP request that were outdated: how many.
  std::optional<int64_t> outdated_runs{};
  // These two fields are for a run that the API started. `given` is the caller's own metadata.
  std::optional<std::vector<std::string>> allow{};
  Value given{};
  // Set for a run that /mcp started: its idempotency key, followed by random text that tells
  // which of the calls with that key started it.
  std::optional<std::string> mcp_key{};
};
RUNSDK_STRUCT(RunMetadata, app_id, version, is_test, outdated_runs, allow, given, mcp_key)

}  // namespace runsdk::server
