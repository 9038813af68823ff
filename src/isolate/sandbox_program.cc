#include "isolate/sandbox_program.h"

#include <unistd.h>

#include <filesystem>

#include "base/os/descriptor.h"
#include "base/os/sandbox_features.h"
#include "base/os/system.h"
#include "runsdk/errors.h"

namespace runsdk::internal {
namespace {

void RequireFeatures(const PoolOptions& options) {
  std::string list;
  for (const RefusedFeature& feature : FindRefusedFeatures(!options.unsafe_allow_no_seccomp)) {
    list += (list.empty() ? "" : "; and ") + feature.name + " (" + ErrnoText(feature.error) +
            "), which tasks need " + feature.purpose;
  }
  if (list.empty()) return;
  throw Error(code::kSandboxUnavailable,
              "scripts cannot be contained here, because this system refuses " + list +
                  ". Run on a kernel, and under a seccomp profile, that allows this");
}

}  // namespace

std::string FindSandboxProgram(const PoolOptions& options) {
  RequireFeatures(options);
  std::filesystem::path path = options.worker_path;
  const char* from_environment = EnvironmentVariable("RUNSDK_WORKER");
  if (path.empty() && from_environment != nullptr) path = from_environment;
  if (path.empty()) {
    path = std::filesystem::path(OwnBinaryPath()).parent_path().parent_path() /
           "libexec/runsdk/runsdk-worker";
  }
  if (access(path.c_str(), X_OK) != 0) {
    throw Error(
        code::kSandboxUnavailable,
        "cannot run the sandbox program " + path.string() + ": " + ErrnoText() +
            "; it must be there and be executable (chmod +x), or RUNSDK_WORKER must name another");
  }
  return std::filesystem::absolute(path);
}

}  // namespace runsdk::internal
