#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/function.h"

namespace runsdk {

struct DatabaseOptions {
  // Names the database. Within one store, the runs of one scope and principal that use this name
  // see the same database.
  std::string name{};
  // Gives all the principals of a scope one database.
  bool shared = false;
  // The quota of each database.
  int64_t max_bytes = int64_t{256} << 20;
  // The limits of one call.
  int64_t timeout_ms = 5000;
  int64_t memory_bytes = int64_t{128} << 20;
  // Labels added to every result, in addition to the labels of the runs that wrote the database.
  std::vector<std::string> labels{};
  // Ends a run with RUN_OUTDATED at its first write, if another run has changed the database since
  // this run read it. See Call::StartOver.
  bool detect_conflicts = false;
};

// Returns the `db.*` host functions, which give scripts an SQL database in the runtime's store. See
// docs/database.md. Throws INVALID_OPTION.
RUNSDK_EXPORT FunctionSet Database(const DatabaseOptions& options = {});

}  // namespace runsdk
