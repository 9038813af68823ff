#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace runsdk::internal {

struct Hunks {
  // As in a unified diff, with three lines of context.
  std::string text{};
  int64_t added = 0;
  int64_t removed = 0;
};

// Its time is linear in the size of the texts, which a script chooses. Where the shortest diff
// would take longer, it gives a longer one.
Hunks DiffLines(std::string_view before, std::string_view after);

}  // namespace runsdk::internal
