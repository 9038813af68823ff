#pragma once

#include <v8.h>

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>

#include "isolate/sandbox/channel.h"
#include "isolate/sandbox/memory_guard.h"
#include "isolate/sandbox/package_files.h"
#include "isolate/sandbox/platform.h"

namespace runsdk::internal {

// The names of the guest's own code in stack traces start with this. guest/stack.ts has it too.
inline constexpr std::string_view kGuestPrefix = "runsdk:";

v8::Local<v8::String> ToV8(v8::Isolate* isolate, std::string_view utf8);
// Makes no copy, so the text must last as long as the process.
v8::Local<v8::String> LastingAscii(v8::Isolate* isolate, std::string_view ascii);
std::string FromV8(v8::Local<v8::Value> text);

// What the guest is told of text that does not compile: [error, line, column].
v8::Local<v8::Array> ProblemOf(const v8::TryCatch& attempt);

using CallbackInfo = v8::FunctionCallbackInfo<v8::Value>;

// The functions of guest/host.ts: what the guest cannot do in JavaScript, or not in a way that a
// script could not disturb.
class Natives {
 public:
  Natives(Channel& channel, const MemoryGuard& memory, Platform& platform)
      : channel_(channel), memory_(memory), platform_(platform) {}

  // For the snapshot: an object with the functions, and their addresses, ending in 0.
  static v8::Local<v8::Object> CreateObject(v8::Local<v8::Context> context);
  static const intptr_t* Addresses();

  // Makes the functions in `isolate` act on this object.
  void Attach(v8::Isolate* isolate);
  static Natives& Of(v8::Isolate* isolate) { return *static_cast<Natives*>(isolate->GetData(0)); }

  // Gives the next frame that is not a file of a package, and keeps those that are.
  Frame Receive(std::string_view& payload);
  PackageFiles& package_files() { return package_files_; }

  // Sets the clock to the frame's, and keeps a replayed turn from logging.
  void BeginTurn(const Frame& frame);

  // While muted, nothing that the guest sends leaves the process.
  void set_muted(bool muted) { muted_ = muted; }

 private:
  using Info = CallbackInfo;
  struct Entry;

  static std::span<const Entry> Entries();

  void Queue(Frame::Type type, const Info& info, int first_argument);

  static void Send(const Info& info);
  static void CallAndWait(const Info& info);
  static void Compile(const Info& info);
  static void AllowEval(const Info& info);
  static void CallerPosition(const Info& info);
  static void Enqueue(const Info& info);
  static void Drain(const Info& info);
  static void PromiseState(const Info& info);
  static void PromiseResult(const Info& info);
  static void PreviewEntries(const Info& info);
  static void IsProxy(const Info& info);
  static void FirstUnhandled(const Info& info);
  static void OnRejection(v8::PromiseRejectMessage message);

  Channel& channel_;
  const MemoryGuard& memory_;
  Platform& platform_;
  PackageFiles package_files_;
  bool muted_ = false;
  bool replaying_ = false;
  // Promises that were rejected with no handler, oldest first. Some have been given one since.
  std::deque<v8::Global<v8::Promise>> rejected_;
  size_t sweep_at_ = 0;
};

}  // namespace runsdk::internal
