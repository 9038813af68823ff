#include "runtime/packages/esbuild.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <optional>
#include <system_error>

#include "base/os/child_process.h"
#include "base/os/streams.h"
#include "base/os/system.h"
#include "base/text/strings.h"
#include "base/text/utf8.h"
#include "runsdk/errors.h"
#include "runtime/packages/installed.h"

namespace runsdk::internal {
namespace {

namespace fs = std::filesystem;

constexpr int kEsbuildPatienceMs = 120'000;
constexpr size_t kMaxEsbuildLogBytes = 1 << 20;

// The npm package `esbuild` only starts the program, which is in a package for each platform.
std::optional<fs::path> EsbuildOfNpm(const fs::path& from) {
  const auto wrapper = FindInstalled("esbuild", from);
  if (!wrapper) return std::nullopt;
  utsname system{};
  uname(&system);
  const std::string machine = std::string_view(system.machine) == "aarch64" ? "arm64" : "x64";
  const fs::path program = "node_modules/@esbuild/linux-" + machine + "/bin/esbuild";
  const auto folder = FolderThatHas(wrapper->folder, program);
  return folder ? std::optional(*folder / program) : std::nullopt;
}

// An error is a line "X [ERROR] message", an empty line, and a line "    file:line:column:".
std::optional<EsbuildError> FirstErrorIn(std::string_view log) {
  static constexpr std::string_view kMark = "[ERROR] ";
  const size_t start = log.find(kMark);
  if (start == std::string_view::npos) return std::nullopt;
  const auto lines = Split(log.substr(start + kMark.size()), '\n');
  const std::string_view place = lines.size() > 2 && lines[2].ends_with(':') ? Trim(lines[2]) : "";
  return EsbuildError{.message = Excerpt(lines[0], 300),
                      .file = std::string(place.substr(0, place.find(':')))};
}

}  // namespace

fs::path FindEsbuild(const fs::path& project) {
  if (const char* named = EnvironmentVariable("ESBUILD_BINARY_PATH")) return fs::absolute(named);
  for (const fs::path& from : {fs::path(OwnBinaryPath()).parent_path(), project}) {
    if (auto program = EsbuildOfNpm(from)) return *program;
  }
  const char* path = EnvironmentVariable("PATH");
  for (const fs::path folder : Split(path == nullptr ? "" : path, ':')) {
    if (folder.is_absolute() && access((folder / "esbuild").c_str(), X_OK) == 0)
      return folder / "esbuild";
  }
  throw Error(code::kInvalidOption,
              "offering a package from node_modules needs esbuild: run `npm install esbuild`");
}

void RunEsbuild(const fs::path& program, const fs::path& folder, std::vector<std::string> arguments,
                const std::string& input) {
  arguments.insert(arguments.begin(),
                   {program, "--log-level=error", "--log-limit=1", "--color=false"});
  std::string log;
  try {
    const Descriptor given = NewMemoryFile(input);
    const Descriptor errors = NewMemoryFile("");
    // An esbuild on the PATH may be a script that starts Node.
    const char* path = EnvironmentVariable("PATH");
    const int signal =
        ChildProcess::Spawn({.arguments = std::move(arguments),
                             .environment = {std::string("PATH=") + (path == nullptr ? "" : path)},
                             .directory = folder,
                             .descriptors = {given.get(), -1, errors.get()}})
            .Reap(kEsbuildPatienceMs);
    lseek(errors.get(), 0, SEEK_SET);
    ReadAll(errors.get(), kMaxEsbuildLogBytes, log);
    if (signal != 0) log = "it took too long, or was killed by signal " + std::to_string(signal);
  } catch (const std::system_error& error) {
    log = error.what();
  }
  if (const auto error = FirstErrorIn(log)) throw EsbuildError(*error);
  if (!log.empty())
    throw Error(code::kInvalidOption, "cannot run " + program.string() + ": " + Excerpt(log, 300));
}

}  // namespace runsdk::internal
