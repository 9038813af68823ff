#include "isolate/sandbox/platform.h"

#include <libplatform/libplatform.h>
#include <v8-initialization.h>
#include <v8-version.h>

namespace runsdk::internal {

Platform::Platform(bool hardened) : inner_(v8::platform::NewSingleThreadedDefaultPlatform()) {
  for (const char* flag : {
           // A fork keeps one thread, and the sandbox allows no more.
           "--single-threaded",
           // No task compiles the same text twice, and each would copy the pages of the table.
           "--no-compilation-cache",
           // These need an event loop to run their steps, and a task has none.
           "--no-incremental-marking",
           "--no-memory-reducer",
           "--no-minor-gc-task",
           // The guest was compiled ahead of time, and should stay so.
           "--no-flush-bytecode",
           // It would copy V8's built-in code, which each fork then has to map.
           "--no-short-builtin-calls",
           // The stack has this size on every machine, so that deep recursion ends at the same
           // depth.
           "--stack-size=900",
       }) {
    v8::V8::SetFlagsFromString(flag);
  }
#if V8_MAJOR_VERSION < 14
  // The guest needs Uint8Array's methods for base64 and hex, which later versions always have.
  // See guest/older-v8.ts.
  v8::V8::SetFlagsFromString("--js-base-64");
#endif
  if (hardened) v8::V8::SetFlagsFromString("--jitless");
  v8::V8::InitializePlatform(this);
  v8::V8::Initialize();
}

std::unique_ptr<v8::JobHandle> Platform::CreateJobImpl(v8::TaskPriority priority,
                                                       std::unique_ptr<v8::JobTask> task,
                                                       const v8::SourceLocation& location) {
  return inner_->CreateJob(priority, std::move(task), location);
}

}  // namespace runsdk::internal
