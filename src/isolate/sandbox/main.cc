// runsdk-worker: the zygote, and by forking, every task.

#include <unistd.h>

#include <optional>
#include <string_view>

#include "isolate/sandbox/engine.h"
#include "isolate/sandbox/libraries.h"
#include "isolate/sandbox/linux/pages.h"
#include "isolate/sandbox/linux/zygote.h"

// From embedded.S.
extern "C" const char kRunsdkSnapshotBegin[];
extern "C" const char kRunsdkSnapshotEnd[];
extern "C" const runsdk::internal::Library kRunsdkLibrariesBegin[];
extern "C" const runsdk::internal::Library kRunsdkLibrariesEnd[];

int main(int argc, char** argv) {
  using namespace runsdk::internal;
  std::optional<Engine> engine;
  const ZygoteHooks hooks{
      .start =
          [&](const Profile& profile) {
            return engine
                .emplace(std::string_view(kRunsdkSnapshotBegin, kRunsdkSnapshotEnd),
                         std::span(kRunsdkLibrariesBegin, kRunsdkLibrariesEnd), profile)
                .version();
          },
      .optimize =
          [&] {
            if (engine->Optimize()) return true;
            // The pages cost much memory, and pay only where a task is over in a millisecond.
            if (engine->runs_scripts())
              MoveCodeToHugePages(reinterpret_cast<const void*>(&v8::V8::GetVersion));
            return false;
          },
      // It takes up to half a second of CPU time, which a short-lived program never gets back. A
      // check gains far more from it than a run does.
      .forks_before_optimizing = [&] { return engine->runs_scripts() ? 40 : 5; },
      .serve = [&](const Sandbox& sandbox, uint32_t layers) { engine->Serve(sandbox, layers); }};
  // Taking V8 apart would only keep the host waiting.
  _exit(RunZygote(argc, argv, hooks));
}
