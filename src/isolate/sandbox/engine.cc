#include "isolate/sandbox/engine.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

namespace runsdk::internal {
namespace {

constexpr uint32_t kEngineSlot = 1;

// For the signal handler.
v8::Isolate* the_isolate = nullptr;

}  // namespace

Engine::Engine(std::string_view snapshot, std::span<const Library> libraries,
               const Profile& profile)
    : icu_version_(StartIcu()),
      platform_(profile.hardened),
      libraries_(libraries),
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
  modules_.Attach(isolate_);
  libraries_.Attach(isolate_);
  the_isolate = isolate_;
  AnswerWhere();
  // This also keeps Error.prepareStackTrace from handing a script the guest's frames.
  isolate_->SetPrepareStackTraceCallback(
      [](v8::Local<v8::Context>, v8::Local<v8::Value> error, v8::Local<v8::Array> sites) {
        std::array<v8::Local<v8::Value>, 2> arguments = {error, sites};
        return Current().CallGuest("formatStack", arguments);
      });
  isolate_->SetHostImportModuleDynamicallyCallback(
      [](v8::Local<v8::Context>, v8::Local<v8::Data>, v8::Local<v8::Value> importer,
         v8::Local<v8::String> specifier, v8::Local<v8::FixedArray>) {
        std::array<v8::Local<v8::Value>, 2> arguments = {specifier, importer};
        v8::Local<v8::Value> promise;
        if (!Current().CallGuest("importDynamically", arguments).ToLocal(&promise))
          return v8::MaybeLocal<v8::Promise>();
        return v8::MaybeLocal<v8::Promise>(promise.As<v8::Promise>());
      });

  const v8::HandleScope scope(isolate_);
  const v8::Local<v8::Context> context = v8::Context::New(isolate_);
  context->Enter();
  context->AllowCodeGenerationFromStrings(false);
  context->SetErrorMessageForCodeGenerationFromStrings(
      ToV8(isolate_, "eval and new Function are turned off; write the code itself"));
  guest_.Reset(isolate_, context->GetDataFromSnapshotOnce<v8::Object>(0).ToLocalChecked());
  v8::Local<v8::Value> guest_profile = ToV8(isolate_, profile.guest);
  runs_scripts_ = Rehearse("boot", {&guest_profile, 1});
  // Such a profile has rehearsed already, and the zygote would keep its garbage while it idles.
  if (!runs_scripts_) isolate_->LowMemoryNotification();
  memory_.MeasureZygote();
}

Engine& Engine::Current() {
  return *static_cast<Engine*>(v8::Isolate::GetCurrent()->GetData(kEngineSlot));
}

// Neither step is safe where it happens: the first in a signal handler, the second in the middle of
// the script. That is of no account, since the host stops the task in a moment whatever it does.
void Engine::AnswerWhere() {
  static constexpr v8::InterruptCallback kAnswer = [](v8::Isolate* isolate, void*) {
    const v8::HandleScope scope(isolate);
    Current().RequireGuest("tellPlace");
    _exit(kExitDone);
  };
  struct sigaction action{};
  action.sa_handler = [](int) { the_isolate->RequestInterrupt(kAnswer, nullptr); };
  action.sa_flags = SA_RESTART;
  sigaction(kWhereSignal, &action, nullptr);
}

std::string Engine::version() const {
  return std::string("V8 ") + v8::V8::GetVersion() + ", ICU " + icu_version_;
}

bool Engine::Optimize() {
  const v8::HandleScope scope(isolate_);
  natives_.set_muted(true);
  const bool has_more = CallGuest("optimize", {}).ToLocalChecked()->IsTrue();
  natives_.set_muted(false);
  if (!has_more) {
    // What the rehearsals have left would make each fork slower, and each task collect sooner.
    isolate_->LowMemoryNotification();
    Rehearse("warmUp");
  }
  memory_.MeasureZygote();
  return has_more;
}

const Libraries& Engine::ExerciseLibraries() {
  Rehearse("exerciseLibraries");
  return libraries_;
}

void Engine::Serve(const Sandbox& sandbox, uint32_t layers) {
  // The first run in a fork spends most of its time copying pages. If no run is waiting, do that
  // now.
  if (!channel_.HasInput()) Rehearse("warmUp");
  for (;;) {
    std::string_view payload;
    const Frame frame = natives_.Receive(payload);
    const v8::HandleScope scope(isolate_);
    if (frame.type == Frame::Type::kInspect) {
      channel_.Queue({.type = Frame::Type::kLayers, .index = layers});
    } else if (frame.type == Frame::Type::kConfigure) {
      Configure(sandbox, frame.number, payload);
    } else {
      if (frame.type <= Frame::Type::kTimer || frame.type == Frame::Type::kBatch)
        natives_.BeginTurn(frame);
      std::array<v8::Local<v8::Value>, 3> arguments = {
          v8::Integer::NewFromUnsigned(isolate_, static_cast<uint32_t>(frame.type)),
          v8::Integer::NewFromUnsigned(isolate_, frame.index), ToV8(isolate_, payload)};
      RequireGuest("receive", arguments);
    }
  }
}

void Engine::Configure(const Sandbox& sandbox, int64_t memory_bytes,
                       std::string_view zone_and_locale) {
  const size_t split = zone_and_locale.find('\n');
  const auto problem = locale_.Set(isolate_, std::string(zone_and_locale.substr(0, split)),
                                   std::string(zone_and_locale.substr(split + 1)));
  if (problem) {
    std::array<v8::Local<v8::Value>, 1> arguments = {ToV8(isolate_, *problem)};
    RequireGuest("refuse", arguments);
  }
  if (!std::exchange(is_limited_, true)) sandbox.LimitMemory(memory_.Limit(memory_bytes));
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

bool Engine::RequireGuest(const char* name, std::span<v8::Local<v8::Value>> arguments) {
  const v8::TryCatch attempt(isolate_);
  v8::Local<v8::Value> result;
  const bool threw = !CallGuest(name, arguments).ToLocal(&result);
  memory_.ExitIfExhausted();
  if (threw) _exit(kExitEngineFailed);
  return result->IsTrue();
}

bool Engine::Rehearse(const char* name, std::span<v8::Local<v8::Value>> arguments) {
  const v8::HandleScope scope(isolate_);
  natives_.set_muted(true);
  const bool result = RequireGuest(name, arguments);
  natives_.set_muted(false);
  return result;
}

}  // namespace runsdk::internal
