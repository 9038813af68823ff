#include "isolate/sandbox/package_files.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "isolate/sandbox/modules.h"
#include "isolate/sandbox/natives.h"

namespace runsdk::internal {

void PackageFiles::Keep(const Frame& frame, std::string_view payload) {
  const auto [place, is_new] =
      files_.try_emplace(std::string(payload.substr(0, kPackageFileKeyBytes)));
  if (!is_new) return;
  payload.remove_prefix(kPackageFileKeyBytes);
  const auto code_bytes = static_cast<size_t>(frame.number);
  place->second.code = payload.substr(0, code_bytes);
  place->second.text = payload.substr(code_bytes);
  place->second.is_ascii = frame.index == 1;
}

void PackageFiles::Compile(const CallbackInfo& info) {
  using Compiler = v8::ScriptCompiler;
  v8::Isolate* isolate = info.GetIsolate();
  File& file = Natives::Of(isolate).package_files().files_[FromV8(info[1])];
  const bool is_module = info[2]->IsTrue();
  const bool has_own_text = info[3]->IsString();
  const std::string code = has_own_text ? "" : std::exchange(file.code, "");
  const v8::Local<v8::String> text = has_own_text    ? info[3].As<v8::String>()
                                     : file.is_ascii ? LastingAscii(isolate, file.text)
                                                     : ToV8(isolate, file.text);
  // The source takes this over.
  auto* cache = code.empty()
                    ? nullptr
                    : new Compiler::CachedData(reinterpret_cast<const uint8_t*>(code.data()),
                                               static_cast<int>(code.size()));
  const auto options = code.empty() ? Compiler::kNoCompileOptions : Compiler::kConsumeCodeCache;
  const v8::ScriptOrigin origin(info[0], 0, 0, false, -1, {}, false, false, is_module);
  Compiler::Source source(text, origin, cache);

  if (is_module) {
    v8::Local<v8::Module> module;
    if (!Compiler::CompileModule(isolate, &source, options).ToLocal(&module)) return;
    file.module.Reset(isolate, module->GetUnboundModuleScript());
    return info.GetReturnValue().Set(Modules::Add(isolate, module));
  }
  std::array parameters = {ToV8(isolate, "module"), ToV8(isolate, "exports"),
                           ToV8(isolate, "require")};
  v8::Local<v8::Function> function;
  if (!Compiler::CompileFunction(isolate->GetCurrentContext(), &source, parameters.size(),
                                 parameters.data(), 0, nullptr, options)
           .ToLocal(&function)) {
    return;
  }
  file.function.Reset(isolate, function);
  info.GetReturnValue().Set(function);
}

void PackageFiles::CodeOf(const CallbackInfo& info) {
  using Compiler = v8::ScriptCompiler;
  v8::Isolate* isolate = info.GetIsolate();
  const File& file = Natives::Of(isolate).package_files().files_[FromV8(info[0])];
  if (file.module.IsEmpty() && file.function.IsEmpty()) return;
  const std::unique_ptr<Compiler::CachedData> code(
      file.module.IsEmpty() ? Compiler::CreateCodeCacheForFunction(file.function.Get(isolate))
                            : Compiler::CreateCodeCache(file.module.Get(isolate)));
  const auto size = static_cast<size_t>(code->length);
  const v8::Local<v8::ArrayBuffer> buffer = v8::ArrayBuffer::New(isolate, size);
  std::copy_n(code->data, size, static_cast<uint8_t*>(buffer->Data()));
  info.GetReturnValue().Set(v8::Uint8Array::New(buffer, 0, size));
}

}  // namespace runsdk::internal
