// runsdk-precompile SNAPSHOT LIBRARY.js...: a step of the build. It writes LIBRARY.cache beside
// each.

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <list>
#include <span>
#include <sstream>
#include <vector>

#include "isolate/sandbox/engine.h"

namespace runsdk::internal {
namespace {

std::string Read(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

[[noreturn]] void Fail(const std::filesystem::path& path, const char* problem) {
  std::cerr << path << ' ' << problem << '\n';
  _exit(1);
}

[[noreturn]] void WriteCaches(const char* snapshot_path, std::span<char*> paths) {
  std::list<std::string> texts;
  std::vector<Library> libraries;
  for (const std::filesystem::path path : paths) {
    const std::string& name = texts.emplace_back(path.stem());
    const std::string& text = texts.emplace_back(Read(path));
    if (std::ranges::any_of(text, [](unsigned char c) { return c >= 0x80; }))
      Fail(path, "is not ASCII");
    libraries.push_back({.name = name.c_str(),
                         .begin = text.data(),
                         .end = text.data() + text.size(),
                         .cache_begin = nullptr,
                         .cache_end = nullptr});
  }
  Engine engine(texts.emplace_back(Read(snapshot_path)), libraries);
  const Libraries& exercised = engine.ExerciseLibraries();
  for (std::filesystem::path path : paths) {
    const std::string cache = exercised.CacheOf(path.stem());
    if (cache.empty()) Fail(path, "was not used by exerciseLibraries in guest/main.ts");
    if (!(std::ofstream(path.replace_extension("cache"), std::ios::binary) << cache).flush())
      Fail(path, "cannot be written");
  }
  _exit(0);
}

}  // namespace
}  // namespace runsdk::internal

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: runsdk-precompile SNAPSHOT LIBRARY.js...\n";
    return 2;
  }
  runsdk::internal::WriteCaches(argv[1], {argv + 2, argv + argc});
}
