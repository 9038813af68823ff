#include "isolate/sandbox/libraries.h"

#include <algorithm>
#include <memory>

namespace runsdk::internal {
namespace {

constexpr uint32_t kLibrariesSlot = 3;

}  // namespace

void Libraries::Attach(v8::Isolate* isolate) { isolate->SetData(kLibrariesSlot, this); }

void Libraries::Compile(const CallbackInfo& info) {
  using Compiler = v8::ScriptCompiler;
  v8::Isolate* isolate = info.GetIsolate();
  Libraries& self = *static_cast<Libraries*>(isolate->GetData(kLibrariesSlot));
  const std::string name = FromV8(info[0]);
  const auto library = std::ranges::find(self.all_, name, &Library::name);
  if (library == self.all_.end()) return;
  if (const auto found = self.compiled_.find(name); found != self.compiled_.end())
    return info.GetReturnValue().Set(found->second);

  const auto cache_bytes = static_cast<int>(library->cache_end - library->cache_begin);
  // The source takes this over.
  auto* cache =
      cache_bytes > 0 ? new Compiler::CachedData(library->cache_begin, cache_bytes) : nullptr;
  Compiler::Source source(LastingAscii(isolate, {library->begin, library->end}),
                          v8::ScriptOrigin(ToV8(isolate, std::string(kGuestPrefix) + name)), cache);
  v8::Local<v8::String> parameter = ToV8(isolate, "kit");
  v8::Local<v8::Function> function;
  if (!Compiler::CompileFunction(
           isolate->GetCurrentContext(), &source, 1, &parameter, 0, nullptr,
           cache != nullptr ? Compiler::kConsumeCodeCache : Compiler::kNoCompileOptions)
           .ToLocal(&function)) {
    return;
  }
  self.compiled_[name].Reset(isolate, function);
  info.GetReturnValue().Set(function);
}

std::string Libraries::CacheOf(const std::string& name) const {
  const auto found = compiled_.find(name);
  if (found == compiled_.end()) return "";
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  const v8::HandleScope scope(isolate);
  const std::unique_ptr<v8::ScriptCompiler::CachedData> cache(
      v8::ScriptCompiler::CreateCodeCacheForFunction(found->second.Get(isolate)));
  return {reinterpret_cast<const char*>(cache->data), static_cast<size_t>(cache->length)};
}

}  // namespace runsdk::internal
