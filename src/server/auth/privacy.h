#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/apps/stored_apps.h"
#include "server/auth/tokens.h"

namespace runsdk::server {

// Who may see a private request.
struct Audience {
  Owner owner{};
  // The roles that its `approvers` name.
  std::vector<std::string> roles{};
};

// Only the runs of the server, the command line and `runsdk mcp` can have the functions of `apps`.
// Another application may have its own, with the same names.
bool CanReachApps(const std::string& application);
bool IsCallOfApps(const std::string& function);

// Keeps what holds the code or the data of an app from the other users of its scope. It goes only
// by what every run has stored, so it needs no records of its own. Its methods block.
//
// A run is private if it is that of an app, or uses the functions of `apps`. A request is private
// if an app makes it, or it is for such a function.
class Privacy {
 public:
  explicit Privacy(Runtime& runtime) : runtime_(runtime), apps_(runtime) {}

  static bool SeesAll(const Identity& who) { return who.Has(Permission::kAdminister); }
  static bool IsOwnerOrAdmin(const Identity& who, const Owner& owner);

  static bool Shows(const Identity& who, const RunInfo& run);
  bool Shows(const Identity& who, const RunSummary& run);
  bool Shows(const Identity& who, const Grant& grant);
  bool Shows(const Identity& who, const Request& request);
  bool Shows(const Identity& who, const Audience& audience) const;

  // None, if it is for its whole scope.
  std::optional<Audience> AudienceOf(const Request& request);

  // Whether Shows answers for this run without reading it. That answer can no longer change.
  bool Remembers(const std::string& run_id);

 private:
  // None, unless the run is private.
  std::optional<Owner> OwnerOfRun(const std::string& run_id);

  Runtime& runtime_;
  const StoredApps apps_;
  std::mutex mutex_;
  // What OwnerOfRun has found of the runs for which that can no longer change.
  std::unordered_map<std::string, std::optional<Owner>> owners_;
};

}  // namespace runsdk::server
