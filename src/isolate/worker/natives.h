#pragma once

#include <v8.h>

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>

#include "isolate/worker/channel.h"
#include "isolate/worker/memory_guard.h"

namespace runsdk::internal {

// The name of the guest's bundle in stack traces. guest/stack.ts has it too.
inline constexpr char kGuestScriptName[] = "runsdk:guest";

v8::Local<v8::String> ToV8(v8::Isolate* isolate, std::string_view utf8);

// The functions of guest/host.ts: what the guest cannot do in JavaScript, or not in a way that a
// script could not disturb.
class Natives {
 public:
  Natives(Channel& channel, const MemoryGuard& memory) : channel_(channel), memory_(memory) {}

  // For the snapshot: an object with the functions, and their addresses, ending in 0.
  static v8::Local<v8::Object> CreateObject(v8::Local<v8::Context> context);
  static const intptr_t* Addresses();

  // Makes the functions in `isolate` act on this object.
  void Attach(v8::Isolate* isolate);

  // While muted, nothing that the guest sends leaves the process.
  void set_muted(bool muted) { muted_ = muted; }

 private:
  using Info = v8::FunctionCallbackInfo<v8::Value>;
  struct Entry;

  static std::span<const Entry> Entries();
  static Natives& Of(v8::Isolate* isolate) { return *static_cast<Natives*>(isolate->GetData(0)); }

  static void Send(const Info& info);
  static void Compile(const Info& info);
  static void CallerPosition(const Info& info);
  static void Enqueue(const Info& info);
  static void Drain(const Info& info);
  static void PromiseState(const Info& info);
  static void PromiseResult(const Info& info);
  static void FirstUnhandled(const Info& info);
  static void OnRejection(v8::PromiseRejectMessage message);

  Channel& channel_;
  const MemoryGuard& memory_;
  bool muted_ = false;
  // Promises that were rejected with no handler, oldest first. Some have been given one since.
  std::deque<v8::Global<v8::Promise>> rejected_;
  size_t sweep_at_ = 0;
};

}  // namespace runsdk::internal
