#pragma once

#include <v8.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "isolate/sandbox/channel.h"
#include "isolate/sandbox/libraries.h"
#include "isolate/sandbox/linux/sandbox.h"
#include "isolate/sandbox/locale.h"
#include "isolate/sandbox/memory_guard.h"
#include "isolate/sandbox/modules.h"
#include "isolate/sandbox/natives.h"
#include "isolate/sandbox/platform.h"

namespace runsdk::internal {

// V8 with the guest loaded. The zygote makes the one engine, and each task goes on with its copy.
// It lasts as long as the process.
class Engine {
 public:
  Engine(std::string_view snapshot, std::span<const Library> libraries,
         const Profile& profile = {});

  std::string version() const;

  // False for a guest profile that only reads scripts.
  bool runs_scripts() const { return runs_scripts_; }

  // As ZygoteHooks::optimize.
  bool Optimize();

  // For the build: runs what scripts usually need of each library.
  const Libraries& ExerciseLibraries();

  // In a task: takes turns until the host hangs up.
  [[noreturn]] void Serve(const Sandbox& sandbox, uint32_t layers);

 private:
  static Engine& Current();
  static void AnswerWhere();

  // Calls a function of guest/main.ts.
  v8::MaybeLocal<v8::Value> CallGuest(const char* name, std::span<v8::Local<v8::Value>> arguments);
  // Ends the process if the function throws. Gives whether it returned true.
  bool RequireGuest(const char* name, std::span<v8::Local<v8::Value>> arguments = {});
  bool Rehearse(const char* name, std::span<v8::Local<v8::Value>> arguments = {});
  void Configure(const Sandbox& sandbox, int64_t memory_bytes, std::string_view zone_and_locale);

  std::string icu_version_;
  Platform platform_;
  Channel channel_;
  MemoryGuard memory_;
  bool is_limited_ = false;
  ZoneAndLocale locale_;
  Natives natives_{channel_, memory_, platform_};
  Modules modules_;
  Libraries libraries_;
  v8::StartupData snapshot_;
  v8::Isolate* isolate_ = nullptr;
  v8::Global<v8::Object> guest_;
  bool runs_scripts_ = true;
};

}  // namespace runsdk::internal
