#pragma once

// Runs the esbuild program, which reads a package's code and runs none of it.

#include <filesystem>
#include <string>
#include <vector>

namespace runsdk::internal {

// Gives the path of the program: $ESBUILD_BINARY_PATH, the npm package beside runsdk or in
// `project`, or a program on the PATH. Throws INVALID_OPTION.
std::filesystem::path FindEsbuild(const std::filesystem::path& project);

// The first error that esbuild reported.
struct EsbuildError {
  std::string message{};
  // The file in which it was found, as esbuild names it.
  std::string file{};
};

// Runs esbuild in `folder`, with `input` as its standard input. Throws EsbuildError for a mistake
// in the code, and INVALID_OPTION if the program cannot be run.
void RunEsbuild(const std::filesystem::path& program, const std::filesystem::path& folder,
                std::vector<std::string> arguments, const std::string& input = "");

}  // namespace runsdk::internal
