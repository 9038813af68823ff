#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/function.h"

namespace runsdk {

struct KvOptions {
  // Names the set of keys. Within one store and scope, every Kv with this name sees the same keys.
  std::string name{};
  // Quotas for each scope. Bytes are counted over the keys and the JSON text of the values.
  int64_t max_keys = 10'000;
  int64_t max_bytes = int64_t{16} << 20;
  // Labels added to every value that is read, in addition to the labels of the run that wrote it.
  std::vector<std::string> labels{};
  // Keeps a run from overwriting a key that another run has changed since this run read it. The run
  // fails with RUN_OUTDATED if nothing of it has taken effect. Otherwise the write throws
  // KV_CONFLICT.
  bool detect_conflicts = false;
};

// Returns the item space (see items.h) in which the Kv called `name` keeps its data. Each kv key is
// the key of an item.
inline std::string KvSpaceOf(const std::string& name) { return "kv " + name; }

// Returns the `kv.*` host functions, which give scripts key-value storage in the runtime's store,
// separate for each scope. See docs/kv.md. Throws INVALID_OPTION.
RUNSDK_EXPORT FunctionSet Kv(const KvOptions& options = {});

}  // namespace runsdk
