#pragma once

// The files of an app, and its manifest.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runsdk/runsdk.h"

namespace runsdk::server {

inline constexpr char kInvalidApp[] = "INVALID_APP";

struct Schedule {
  std::string cron{};
  std::optional<std::string> timeZone{};
};
RUNSDK_STRUCT(Schedule, cron, timeZone)

// The content of app.json.
struct Manifest {
  // Describes in words each permission that the app asks for.
  std::set<std::string> Wants() const;
  // Returns the permissions of Wants that `granted` does not cover.
  std::vector<std::string> WantsBeyond(const Manifest& granted) const;

  std::optional<std::string> title{};
  std::optional<std::vector<std::string>> functions{};
  std::optional<std::vector<std::string>> http{};
  std::optional<std::map<std::string, Schedule>> schedules{};
  std::optional<std::vector<std::string>> webhooks{};
  std::optional<bool> shared{};
};
RUNSDK_STRUCT(Manifest, title, functions, http, schedules, webhooks, shared)

// The content of each path, as a string or as bytes.
using AppFiles = std::map<std::string, Value>;

// The next three functions throw a ScriptError with the code INVALID_APP.

// Checks the name of an app, a schedule or a webhook.
void CheckName(const std::string& name);
// Also converts each text file to a string, whether it was saved as UTF-8 or UTF-16.
void CheckFiles(AppFiles& files);
Manifest ManifestOf(const AppFiles& files);

// Returns the path of the server module, or an empty string if the app has none.
std::string ServerPathOf(const AppFiles& files);
std::string BytesOf(const Value& content);
std::string ContentTypeOf(const std::string& path);
std::string DiffOf(const AppFiles& before, const AppFiles& after);
AppFiles StarterFiles();

// Returns the file that an import of `name` loads, or an empty string if the app has none.
std::string ModulePathOf(const AppFiles& files, const std::string& name);
// The module loader for a run whose context is a std::shared_ptr<const AppFiles>.
std::optional<std::string> LoadAppModule(Call& call, const std::string& name);

}  // namespace runsdk::server
