// runsdk-snapshot GUEST.js OUTPUT: a step of the build. It saves V8's heap with the guest loaded
// and compiled, so that a zygote starts in milliseconds.

#include <unistd.h>
#include <v8.h>

#include <fstream>
#include <iostream>
#include <memory>
#include <sstream>

#include "isolate/sandbox/locale.h"
#include "isolate/sandbox/natives.h"
#include "isolate/sandbox/platform.h"

namespace runsdk::internal {
namespace {

// The bundle is the body of a function that takes the natives and returns the exports of main.ts.
bool LoadGuest(v8::SnapshotCreator& creator, const std::string& bundle) {
  v8::Isolate* isolate = creator.GetIsolate();
  const v8::HandleScope handles(isolate);
  const v8::Local<v8::Context> context = v8::Context::New(isolate);
  const v8::Context::Scope entered(context);
  const v8::TryCatch attempt(isolate);

  v8::ScriptCompiler::Source source(
      ToV8(isolate, bundle), v8::ScriptOrigin(ToV8(isolate, std::string(kGuestPrefix) + "guest")));
  v8::Local<v8::String> parameter = ToV8(isolate, "natives");
  v8::Local<v8::Value> natives = Natives::CreateObject(context);
  v8::Local<v8::Function> function;
  v8::Local<v8::Value> guest;
  if (!v8::ScriptCompiler::CompileFunction(context, &source, 1, &parameter, 0, nullptr,
                                           v8::ScriptCompiler::kEagerCompile)
           .ToLocal(&function) ||
      !function->Call(context, v8::Undefined(isolate), 1, &natives).ToLocal(&guest)) {
    const v8::String::Utf8Value problem(isolate,
                                        attempt.StackTrace(context).FromMaybe(attempt.Exception()));
    std::cerr << "the guest failed to load: " << *problem << '\n';
    return false;
  }
  creator.AddData(context, guest);
  creator.SetDefaultContext(context);
  return true;
}

bool WriteSnapshot(const char* bundle_path, const char* output_path) {
  std::ostringstream bundle;
  bundle << std::ifstream(bundle_path).rdbuf();
  const std::unique_ptr<v8::ArrayBuffer::Allocator> allocator(
      v8::ArrayBuffer::Allocator::NewDefaultAllocator());
  v8::Isolate::CreateParams params;
  params.array_buffer_allocator = allocator.get();
  params.external_references = Natives::Addresses();
  v8::SnapshotCreator creator(params);
  if (!LoadGuest(creator, bundle.str())) return false;
  const v8::StartupData blob = creator.CreateBlob(v8::SnapshotCreator::FunctionCodeHandling::kKeep);
  return blob.data != nullptr &&
         std::ofstream(output_path, std::ios::binary).write(blob.data, blob.raw_size).flush();
}

}  // namespace
}  // namespace runsdk::internal

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: runsdk-snapshot GUEST.js OUTPUT\n";
    return 2;
  }
  runsdk::internal::StartIcu();
  const runsdk::internal::Platform platform;
  _exit(runsdk::internal::WriteSnapshot(argv[1], argv[2]) ? 0 : 1);
}
