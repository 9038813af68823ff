#pragma once

#include <v8.h>

#include <map>
#include <string>
#include <string_view>

#include "isolate/protocol.h"

namespace runsdk::internal {

// Compiles the files of npm packages. V8 trusts a compiled form blindly, so one is used only with
// the text that came with it from the host, and the guest can touch neither.
class PackageFiles {
 public:
  // Takes a frame of the type kPackageFile.
  void Keep(const Frame& frame, std::string_view payload);

  // guest/host.ts has the contracts of these two.
  static void Compile(const v8::FunctionCallbackInfo<v8::Value>& info);
  static void CodeOf(const v8::FunctionCallbackInfo<v8::Value>& info);

 private:
  struct File {
    std::string code;
    std::string text;
    bool is_ascii = false;
    // One of these is set once the file is compiled.
    v8::Global<v8::UnboundModuleScript> module;
    v8::Global<v8::Function> function;
  };

  std::map<std::string, File> files_;
};

}  // namespace runsdk::internal
