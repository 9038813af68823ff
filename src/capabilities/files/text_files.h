#pragma once

// Reads and writes files as text, so that a file keeps its encoding and its byte order mark.

#include <cstdint>
#include <optional>
#include <string>

#include "capabilities/files/charset.h"
#include "capabilities/files/tree.h"

namespace runsdk::internal {

struct FileRange {
  // From the end, if it is negative.
  std::optional<int64_t> offset;
  std::optional<int64_t> length;
};
RUNSDK_STRUCT(FileRange, offset, length)

// These functions throw ScriptError.

// With a range, it reads `extra` bytes more.
std::string ReadFileBytes(const Tree& tree, Call& call, const std::string& path,
                          const FileRange& range, int64_t extra = 0);

// A byte order mark overrides `charset`. Notes how the file is encoded, for WriteFileText.
std::string ReadFileText(const Tree& tree, Call& call, const std::string& path,
                         const FileRange& range, Charset charset);

// Where `charset` or `bom` is not given, the file keeps what it has.
void WriteFileText(const Tree& tree, Call& call, const std::string& path, const std::string& text,
                   const std::optional<Charset>& charset, std::optional<bool> bom);

void WriteFileBytes(const Tree& tree, Call& call, const std::string& path,
                    const std::string& bytes);

}  // namespace runsdk::internal
