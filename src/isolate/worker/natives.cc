#include "isolate/worker/natives.h"

#include <algorithm>
#include <array>
#include <vector>

namespace runsdk::internal {

v8::Local<v8::String> ToV8(v8::Isolate* isolate, std::string_view utf8) {
  return v8::String::NewFromUtf8(isolate, utf8.data(), v8::NewStringType::kNormal,
                                 static_cast<int>(utf8.size()))
      .ToLocalChecked();
}

struct Natives::Entry {
  const char* name;
  v8::FunctionCallback function;
};

std::span<const Natives::Entry> Natives::Entries() {
  static constexpr auto kEntries = std::to_array<Entry>({
      {"send", Send},
      {"compile", Compile},
      {"callerPosition", CallerPosition},
      {"enqueue", Enqueue},
      {"drain", Drain},
      {"promiseState", PromiseState},
      {"promiseResult", PromiseResult},
      {"firstUnhandled", FirstUnhandled},
  });
  return kEntries;
}

v8::Local<v8::Object> Natives::CreateObject(v8::Local<v8::Context> context) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  const v8::Local<v8::Object> object = v8::Object::New(isolate);
  for (const Entry& entry : Entries()) {
    auto function = v8::FunctionTemplate::New(isolate, entry.function)->GetFunction(context);
    object->Set(context, ToV8(isolate, entry.name), function.ToLocalChecked()).Check();
  }
  return object;
}

const intptr_t* Natives::Addresses() {
  static const std::vector<intptr_t> kAddresses = [] {
    std::vector<intptr_t> addresses;
    for (const Entry& entry : Entries())
      addresses.push_back(reinterpret_cast<intptr_t>(entry.function));
    addresses.push_back(0);
    return addresses;
  }();
  return kAddresses.data();
}

void Natives::Attach(v8::Isolate* isolate) {
  isolate->SetData(0, this);
  isolate->SetMicrotasksPolicy(v8::MicrotasksPolicy::kExplicit);
  isolate->SetPromiseRejectCallback(OnRejection);
}

void Natives::Send(const Info& info) {
  static constexpr size_t kFlushBytes = 8192;
  v8::Isolate* isolate = info.GetIsolate();
  const Natives& self = Of(isolate);
  self.memory_.ExitIfExhausted();
  const auto number_at = [&](int i) {
    return static_cast<int64_t>(info[i].As<v8::Number>()->Value());
  };
  const v8::Local<v8::String> text = info[3].As<v8::String>();
  const Frame frame{.type = static_cast<Frame::Type>(number_at(0)),
                    .index = static_cast<uint32_t>(number_at(1)),
                    .number = number_at(2),
                    .length = static_cast<uint32_t>(text->Utf8LengthV2(isolate))};
  text->WriteUtf8V2(isolate, self.channel_.Queue(frame), frame.length,
                    v8::String::WriteFlags::kReplaceInvalidUtf8);
  if (self.muted_) {
    self.channel_.DropQueued();
  } else if (frame.type == Frame::Type::kLog || self.channel_.queued_bytes() > kFlushBytes) {
    // A log line goes at once, so that it is seen even if the turn never ends.
    self.channel_.Flush();
  }
}

// A function constructor makes sure that the text is a function body and nothing more.
void Natives::Compile(const Info& info) {
  v8::Isolate* isolate = info.GetIsolate();
  const v8::Local<v8::Context> context = isolate->GetCurrentContext();
  const v8::TryCatch attempt(isolate);
  std::array<v8::Local<v8::Value>, 2> arguments = {info[1], info[2]};
  context->AllowCodeGenerationFromStrings(true);
  auto function = info[0].As<v8::Function>()->NewInstance(context, 2, arguments.data());
  context->AllowCodeGenerationFromStrings(false);
  if (!function.IsEmpty()) return info.GetReturnValue().Set(function.ToLocalChecked());

  const v8::Local<v8::Message> message = attempt.Message();
  std::array<v8::Local<v8::Value>, 3> problem = {
      attempt.Exception(), v8::Integer::New(isolate, message->GetLineNumber(context).FromMaybe(0)),
      v8::Integer::New(isolate, message->GetStartColumn() + 1)};
  info.GetReturnValue().Set(v8::Array::New(isolate, problem.data(), problem.size()));
}

void Natives::CallerPosition(const Info& info) {
  static constexpr int kFramesToSearch = 4;
  v8::Isolate* isolate = info.GetIsolate();
  const auto trace = v8::StackTrace::CurrentStackTrace(isolate, kFramesToSearch);
  for (int i = 0; i < trace->GetFrameCount(); ++i) {
    const v8::Local<v8::StackFrame> frame = trace->GetFrame(isolate, static_cast<uint32_t>(i));
    if (!frame->IsEval()) continue;
    std::array<v8::Local<v8::Value>, 2> position = {
        v8::Integer::New(isolate, frame->GetLineNumber()),
        v8::Integer::New(isolate, frame->GetColumn())};
    return info.GetReturnValue().Set(v8::Array::New(isolate, position.data(), position.size()));
  }
}

void Natives::Enqueue(const Info& info) {
  info.GetIsolate()->EnqueueMicrotask(info[0].As<v8::Function>());
}

void Natives::Drain(const Info& info) { info.GetIsolate()->PerformMicrotaskCheckpoint(); }

void Natives::PromiseState(const Info& info) {
  const v8::Local<v8::Promise> promise = info[0].As<v8::Promise>();
  promise->MarkAsHandled();
  info.GetReturnValue().Set(static_cast<int>(promise->State()));
}

void Natives::PromiseResult(const Info& info) {
  info.GetReturnValue().Set(info[0].As<v8::Promise>()->Result());
}

void Natives::FirstUnhandled(const Info& info) {
  auto& rejected = Of(info.GetIsolate()).rejected_;
  for (; !rejected.empty(); rejected.pop_front()) {
    const v8::Local<v8::Promise> promise = rejected.front().Get(info.GetIsolate());
    if (!promise->HasHandler()) return info.GetReturnValue().Set(promise);
  }
}

void Natives::OnRejection(v8::PromiseRejectMessage message) {
  if (message.GetEvent() != v8::kPromiseRejectWithNoHandler) return;
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  Natives& self = Of(isolate);
  if (self.rejected_.size() > self.sweep_at_) {
    std::erase_if(self.rejected_, [&](const v8::Global<v8::Promise>& promise) {
      const v8::HandleScope scope(isolate);
      return promise.Get(isolate)->HasHandler();
    });
    self.sweep_at_ = std::max<size_t>(64, 2 * self.rejected_.size());
  }
  self.rejected_.emplace_back(isolate, message.GetPromise());
}

}  // namespace runsdk::internal
