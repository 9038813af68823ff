#pragma once

#include <optional>
#include <string>

#include "capabilities/files/charset.h"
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

// For a change that is a binary patch because a side is text in `charset`: the change to the text,
// as lines that start with "#", which `git apply` skips. Nothing if a side is not text.
std::optional<Hunks> TextOfBinaryPatch(const std::string& before, const std::string& after,
                                       Charset charset);

// UTF-8 without a NUL.
bool IsPlainText(std::string_view bytes);

}  // namespace runsdk::internal
