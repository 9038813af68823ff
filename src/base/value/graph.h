#pragma once

// Values whose parts are shared or cyclic: a table of entries, the first being the value itself.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runsdk::internal {

struct Extent {
  int64_t bytes = 0;
  int64_t depth = 0;
};

struct GraphEntry {
  struct Reference {
    size_t target;
    // How deeply the reference is nested inside this entry.
    int64_t depth;
  };

  Extent own;
  std::vector<Reference> references;
};

// Measures the first entry with each reference replaced by a copy. Returns nullopt for a cycle.
std::optional<Extent> MeasureExpanded(const std::vector<GraphEntry>& entries);

// Measures the first entry with each reference replaced by a copy, except inside a copy of its own
// target. A reader that only guards against cycles, such as Python's `repr`, walks this much.
// Counting stops once it is past `limit`, so the limit also bounds the time.
Extent MeasureUnfolded(const std::vector<GraphEntry>& entries, const Extent& limit);

// Replaces each reference in the checked text of a table by a copy. Returns nullopt for a cycle.
std::optional<std::string> Expand(std::string_view table);

}  // namespace runsdk::internal
