#pragma once

#include <optional>
#include <string>

#include "capabilities/files/line_diff.h"

namespace runsdk::internal {

struct FilePatch {
  // Its text is all that `git apply` needs for this file, and is UTF-8.
  Hunks hunks{};
  bool binary = false;
};

// Nothing stands for no file.
FilePatch PatchOf(const std::string& path, const std::optional<std::string>& before,
                  const std::optional<std::string>& after);

// UTF-8 without a NUL.
bool IsPlainText(std::string_view bytes);

}  // namespace runsdk::internal
