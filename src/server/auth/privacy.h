#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/apps/stored_apps.h"
#include "server/auth/tokens.h"

namespace runsdk::server {

// The users, other than admins, who may see a private request.
struct Audience {
  User owner{};
  // The roles that the request's `approvers` name.
  std::vector<std::string> roles{};
};

// Whether the application's runs can have the `apps` functions. Only the server, the command line
// and `runsdk mcp` offer them. Another application may have unrelated functions with the same
// names.
bool CanReachApps(const std::string& application);
bool IsCallOfApps(const std::string& function);

// Gives kSessionAppsLabel if the source makes a run private. In a session, such a script may keep
// an app's code in a variable, and then fail before any call gives it that label.
std::vector<std::string> SessionLabelsOf(const std::string& source);
// Adds those labels to the options if they name a session.
void KeepSessionPrivate(const std::string& source, RunOptions& options);

// Hides an app's code and data from the other users of its scope. The rules use only what every run
// already stores, so they need no records of their own. Its methods block.
//
// A run is private if it belongs to an app, uses the `apps` functions, or follows a run of its
// session that used them. A request is private if an app makes it, or if it is for a call of an
// `apps` function.
class Privacy {
 public:
  explicit Privacy(Runtime& runtime) : runtime_(runtime), apps_(runtime) {}

  static bool SeesAll(const Identity& who) { return who.Has(Permission::kAdminister); }
  static bool IsOwnerOrAdmin(const Identity& who, const User& owner);

  static bool Shows(const Identity& who, const RunInfo& run);
  bool Shows(const Identity& who, const RunSummary& run);
  bool Shows(const Identity& who, const Grant& grant);
  bool Shows(const Identity& who, const Request& request);
  bool Shows(const Identity& who, const Audience& audience) const;

  // Returns nothing if everyone in the request's scope may see the request.
  std::optional<Audience> AudienceOf(const Request& request);

  // Whether the run's privacy is cached. Only an answer that can no longer change is cached.
  bool Remembers(const std::string& run_id);

 private:
  // Returns nothing unless the run is private.
  std::optional<User> OwnerOfRun(const std::string& run_id);

  Runtime& runtime_;
  const StoredApps apps_;
  std::mutex mutex_;
  // The results of OwnerOfRun that can no longer change.
  std::unordered_map<std::string, std::optional<User>> owners_;
};

}  // namespace runsdk::server
