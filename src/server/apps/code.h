#pragma once

// What an app is made of.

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

// What app.json says.
struct Manifest {
  // Each part of the authority that it asks for, in words.
  std::set<std::string> Wants() const;
  // Those parts that `granted` does not cover.
  std::vector<std::string> WantsBeyond(const Manifest& granted) const;

  std::optional<std::string> title{};
  std::optional<std::vector<std::string>> functions{};
  std::optional<std::vector<std::string>> http{};
  std::optional<std::map<std::string, Schedule>> schedules{};
  std::optional<std::vector<std::string>> webhooks{};
  std::optional<bool> shared{};
};
RUNSDK_STRUCT(Manifest, title, functions, http, schedules, webhooks, shared)

// A string or bytes for each path.
using AppFiles = std::map<std::string, Value>;

// All of these throw a ScriptError, INVALID_APP.

// Of an app, a schedule or a webhook.
void CheckName(const std::string& name);
// Also makes text of the files that are, however they were saved.
void CheckFiles(AppFiles& files);
Manifest ManifestOf(const AppFiles& files);

// That of the server module, or empty.
std::string ServerPathOf(const AppFiles& files);
std::string BytesOf(const Value& content);
std::string ContentTypeOf(const std::string& path);
std::string DiffOf(const AppFiles& before, const AppFiles& after);
AppFiles StarterFiles();

// The module loader, for a run whose context is a std::shared_ptr<const AppFiles>.
std::optional<std::string> LoadAppModule(Call& call, const std::string& name);

}  // namespace runsdk::server
