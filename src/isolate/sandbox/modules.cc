#include "isolate/sandbox/modules.h"

#include <array>

namespace runsdk::internal {
namespace {

constexpr uint32_t kModulesSlot = 2;

}  // namespace

void Modules::Attach(v8::Isolate* isolate) { isolate->SetData(kModulesSlot, this); }

Modules& Modules::Of(v8::Isolate* isolate) {
  return *static_cast<Modules*>(isolate->GetData(kModulesSlot));
}

Modules::Entry& Modules::EntryOf(const CallbackInfo& info) {
  return Of(info.GetIsolate()).entries_.at(info[0].As<v8::Uint32>()->Value());
}

void Modules::Compile(const CallbackInfo& info) {
  v8::Isolate* isolate = info.GetIsolate();
  const v8::TryCatch attempt(isolate);
  const v8::ScriptOrigin origin(info[0], 0, 0, false, -1, {}, false, false, /*is_module=*/true);
  v8::ScriptCompiler::Source source(info[1].As<v8::String>(), origin);
  v8::Local<v8::Module> module;
  if (!v8::ScriptCompiler::CompileModule(isolate, &source).ToLocal(&module))
    return info.GetReturnValue().Set(ProblemOf(attempt));
  info.GetReturnValue().Set(Add(isolate, module, /*with_places=*/true));
}

v8::Local<v8::Array> Modules::Add(v8::Isolate* isolate, v8::Local<v8::Module> module,
                                  bool with_places) {
  Modules& self = Of(isolate);
  v8::LocalVector<v8::Value> compiled(isolate);
  compiled.push_back(v8::Number::New(isolate, static_cast<double>(self.entries_.size())));
  self.by_script_id_[module->ScriptId()] = self.entries_.size();
  self.entries_.push_back({.module = {isolate, module}, .imports = {}});
  const v8::Local<v8::FixedArray> requests = module->GetModuleRequests();
  for (int i = 0; i < requests->Length(); ++i) {
#if V8_MAJOR_VERSION < 14
    const auto request = requests->Get(isolate->GetCurrentContext(), i).As<v8::ModuleRequest>();
#else
    const auto request = requests->Get(i).As<v8::ModuleRequest>();
#endif
    v8::Location place = with_places ? module->SourceOffsetToLocation(request->GetSourceOffset())
                                     : v8::Location(0, 0);
    std::array<v8::Local<v8::Value>, 3> import = {
        request->GetSpecifier(), v8::Integer::New(isolate, place.GetLineNumber() + 1),
        v8::Integer::New(isolate, place.GetColumnNumber() + 1)};
    compiled.push_back(v8::Array::New(isolate, import.data(), import.size()));
  }
  return v8::Array::New(isolate, compiled.data(), compiled.size());
}

void Modules::Wrap(const CallbackInfo& info) {
  v8::Isolate* isolate = info.GetIsolate();
  const v8::Local<v8::Context> context = isolate->GetCurrentContext();
  const v8::Local<v8::Array> pairs = info[0].As<v8::Map>()->AsArray();
  std::vector<v8::Local<v8::String>> names;
  for (uint32_t i = 0; i < pairs->Length(); i += 2)
    names.push_back(pairs->Get(context, i).ToLocalChecked().As<v8::String>());
  const v8::Local<v8::Module> module = v8::Module::CreateSyntheticModule(
      isolate, ToV8(isolate, std::string(kGuestPrefix) + "exports"), {names.data(), names.size()},
      [](v8::Local<v8::Context> in, v8::Local<v8::Module>) -> v8::MaybeLocal<v8::Value> {
        v8::Local<v8::Promise::Resolver> done;
        if (!v8::Promise::Resolver::New(in).ToLocal(&done) ||
            done->Resolve(in, v8::Undefined(v8::Isolate::GetCurrent())).IsNothing()) {
          return {};
        }
        return done->GetPromise();
      });
  if (module->InstantiateModule(context, Resolve).IsNothing()) return;
  for (uint32_t i = 0; i < names.size(); ++i) {
    module
        ->SetSyntheticModuleExport(isolate, names[i],
                                   pairs->Get(context, (2 * i) + 1).ToLocalChecked())
        .Check();
  }
  Modules& self = Of(isolate);
  info.GetReturnValue().Set(static_cast<uint32_t>(self.entries_.size()));
  self.entries_.push_back({.module = {isolate, module}, .imports = {}});
}

void Modules::Bind(const CallbackInfo& info) {
  EntryOf(info).imports[FromV8(info[1])] = info[2].As<v8::Uint32>()->Value();
}

v8::MaybeLocal<v8::Module> Modules::Resolve(v8::Local<v8::Context>, v8::Local<v8::String> specifier,
                                            v8::Local<v8::FixedArray>,
                                            v8::Local<v8::Module> importer) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  const Modules& self = Of(isolate);
  const auto& imports = self.entries_.at(self.by_script_id_.at(importer->ScriptId())).imports;
  const auto found = imports.find(FromV8(specifier));
  if (found != imports.end()) return self.entries_.at(found->second).module.Get(isolate);
  isolate->ThrowError("A module that this one imports has failed to load");
  return {};
}

void Modules::Link(const CallbackInfo& info) {
  v8::Isolate* isolate = info.GetIsolate();
  const v8::Local<v8::Module> module = EntryOf(info).module.Get(isolate);
  if (module->GetStatus() != v8::Module::kUninstantiated) return;
  const v8::TryCatch attempt(isolate);
  if (module->InstantiateModule(isolate->GetCurrentContext(), Resolve).IsJust()) return;
  const v8::Local<v8::Array> problem = ProblemOf(attempt);
  problem
      ->CreateDataProperty(isolate->GetCurrentContext(), 3,
                           attempt.Message()->GetScriptResourceName())
      .Check();
  info.GetReturnValue().Set(problem);
}

void Modules::Evaluate(const CallbackInfo& info) {
  v8::Isolate* isolate = info.GetIsolate();
  v8::Local<v8::Value> promise;
  if (EntryOf(info).module.Get(isolate)->Evaluate(isolate->GetCurrentContext()).ToLocal(&promise))
    info.GetReturnValue().Set(promise);
}

void Modules::IsEvaluating(const CallbackInfo& info) {
  const v8::Local<v8::Module> module = EntryOf(info).module.Get(info.GetIsolate());
  info.GetReturnValue().Set(module->GetStatus() == v8::Module::kEvaluating);
}

void Modules::NamespaceOf(const CallbackInfo& info) {
  info.GetReturnValue().Set(EntryOf(info).module.Get(info.GetIsolate())->GetModuleNamespace());
}

}  // namespace runsdk::internal
