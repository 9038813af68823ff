#pragma once

#include <algorithm>
#include <span>
#include <stdexcept>
#include <string_view>

namespace runsdk::server {

struct EmbeddedFile {
  const char* name;
  const char* begin;
  const char* end;
};

// embedded.S defines these two symbols around its table of files.
extern "C" const EmbeddedFile kRunsdkAssetsBegin[];
extern "C" const EmbeddedFile kRunsdkAssetsEnd[];

// Returns the content of a file that CMakeLists.txt embeds in the program.
inline std::string_view Asset(std::string_view name) {
  const std::span all(kRunsdkAssetsBegin, kRunsdkAssetsEnd);
  const auto found = std::ranges::find(all, name, &EmbeddedFile::name);
  if (found == all.end()) throw std::logic_error("there is no such asset");
  return {found->begin, found->end};
}

}  // namespace runsdk::server
