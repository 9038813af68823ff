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
    // How deep inside this entry it stands.
    int64_t depth;
  };

  Extent own;
  std::vector<Reference> references;
};

// The extent of the first entry with each reference replaced by a copy; nothing if there is a
// cycle.
std::optional<Extent> MeasureExpanded(const std::vector<GraphEntry>& entries);

// Makes that replacement in the checked text of a table; nothing if there is a cycle.
std::optional<std::string> Expand(std::string_view table);

}  // namespace runsdk::internal
