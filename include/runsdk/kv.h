#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/function.h"

namespace runsdk {

struct KvOptions {
  // Within a scope, all that use one name on one store see the same keys.
  std::string name{};
  // For each scope. Bytes are those of keys and of the text of values.
  int64_t max_keys = 10'000;
  int64_t max_bytes = int64_t{16} << 20;
  // Of whatever is read, besides those of the run that wrote it.
  std::vector<std::string> labels{};
};

// The space of items that `kv` uses for a name, with its keys as theirs.
inline std::string KvSpaceOf(const std::string& name) { return "kv " + name; }

// The functions of `kv`: storage for each scope, in the store of the run. See docs/kv.md. Throws
// INVALID_OPTION.
RUNSDK_EXPORT FunctionSet Kv(const KvOptions& options = {});

}  // namespace runsdk
