#include "isolate/worker/engine.h"

#include <unistd.h>

#include <array>

#include "isolate/worker/locale.h"

namespace runsdk::internal {
namespace {

constexpr uint32_t kEngineSlot = 1;

}  // namespace

Engine::Engine(std::string_view snapshot)
    : icu_version_(StartIcu()),
      snapshot_{.data = snapshot.data(), .raw_size = static_cast<int>(snapshot.size())} {
  v8::Isolate::CreateParams params;
  params.snapshot_blob = &snapshot_;
  params.external_references = Natives::Addresses();
  memory_.Configure(params);
  isolate_ = v8::Isolate::New(params);
  isolate_->Enter();
  isolate_->SetData(kEngineSlot, this);
  memory_.Attach(isolate_);
  natives_.Attach(isolate_);
  // This also keeps Error.prepareStackTrace from handing a script the guest's frames.
  isolate_->SetPrepareStackTraceCallback(
      [](v8::Local<v8::Context>, v8::Local<v8::Value> error, v8::Local<v8::Array> sites) {
        std::array<v8::Local<v8::Value>, 2> arguments = {error, sites};
        return static_cast<Engine*>(v8::Isolate::GetCurrent()->GetData(kEngineSlot))
            ->CallGuest("formatStack", arguments);
      });

  const v8::HandleScope scope(isolate_);
  const v8::Local<v8::Context> context = v8::Context::New(isolate_);
  context->Enter();
  context->AllowCodeGenerationFromStrings(false);
  context->SetErrorMessageForCodeGenerationFromStrings(
      ToV8(isolate_, "eval and new Function are turned off; write the code itself"));
  guest_.Reset(isolate_, context->GetDataFromSnapshotOnce<v8::Object>(0).ToLocalChecked());
  Rehearse("boot");
}

std::string Engine::version() const {
  return std::string("V8 ") + v8::V8::GetVersion() + ", ICU " + icu_version_;
}

void Engine::Serve(const Sandbox& sandbox, uint32_t layers) {
  // The first run in a fork spends most of its time copying pages. If no run is waiting, do that
  // now.
  if (!channel_.HasInput()) Rehearse("warmUp");
  for (;;) {
    std::string_view payload;
    const Frame frame = channel_.Receive(payload);
    const v8::HandleScope scope(isolate_);
    if (frame.type == Frame::Type::kInspect) {
      channel_.Queue({.type = Frame::Type::kLayers, .index = layers});
    } else if (frame.type == Frame::Type::kConfigure) {
      Configure(sandbox, frame.number, payload);
    } else {
      if (frame.type != Frame::Type::kSource) platform_.set_clock(frame.number);
      std::array<v8::Local<v8::Value>, 5> arguments = {
          v8::Integer::NewFromUnsigned(isolate_, static_cast<uint32_t>(frame.type)),
          v8::Integer::NewFromUnsigned(isolate_, frame.index),
          v8::Number::New(isolate_, static_cast<double>(frame.number)), ToV8(isolate_, payload),
          v8::Boolean::New(isolate_, frame.replayed != 0)};
      RequireGuest("receive", arguments);
    }
  }
}

void Engine::Configure(const Sandbox& sandbox, int64_t memory_bytes,
                       std::string_view zone_and_locale) {
  const size_t split = zone_and_locale.find('\n');
  const auto problem = SetZoneAndLocale(isolate_, std::string(zone_and_locale.substr(0, split)),
                                        std::string(zone_and_locale.substr(split + 1)));
  if (problem) {
    std::array<v8::Local<v8::Value>, 1> arguments = {ToV8(isolate_, *problem)};
    RequireGuest("refuse", arguments);
  }
  sandbox.LimitMemory(memory_.Limit(memory_bytes));
}

v8::MaybeLocal<v8::Value> Engine::CallGuest(const char* name,
                                            std::span<v8::Local<v8::Value>> arguments) {
  const v8::Local<v8::Context> context = isolate_->GetCurrentContext();
  const v8::Local<v8::Object> guest = guest_.Get(isolate_);
  v8::Local<v8::Value> function;
  if (!guest->Get(context, ToV8(isolate_, name)).ToLocal(&function)) return {};
  return function.As<v8::Function>()->Call(context, guest, static_cast<int>(arguments.size()),
                                           arguments.data());
}

void Engine::RequireGuest(const char* name, std::span<v8::Local<v8::Value>> arguments) {
  const v8::TryCatch attempt(isolate_);
  const bool threw = CallGuest(name, arguments).IsEmpty();
  memory_.ExitIfExhausted();
  if (threw) _exit(kExitEngineFailed);
}

void Engine::Rehearse(const char* name) {
  const v8::HandleScope scope(isolate_);
  natives_.set_muted(true);
  RequireGuest(name);
  natives_.set_muted(false);
}

}  // namespace runsdk::internal
