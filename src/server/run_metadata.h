#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runsdk/runsdk.h"

namespace runsdk::server {

// That of the runs which the server drives.
inline constexpr char kApplication[] = "runsdk-serve";
// Each run of an app has the labels app:NAME, for policies, and app:NAME:ID. So no grant is for two
// apps, even if one takes the name of the other.
inline constexpr char kAppLabel[] = "app:";

// The metadata of such a run: all that it takes to resume it.
struct RunMetadata {
  // Of the run of an app.
  std::optional<std::string> app_id{};
  std::optional<int64_t> version{};
  // Of any other.
  std::optional<std::vector<std::string>> allow{};
  Value given{};
};
RUNSDK_STRUCT(RunMetadata, app_id, version, allow, given)

}  // namespace runsdk::server
