#include "isolate/sandbox/natives.h"

#include <algorithm>
#include <array>
#include <vector>

#include "isolate/sandbox/clone.h"
#include "isolate/sandbox/libraries.h"
#include "isolate/sandbox/modules.h"

namespace runsdk::internal {

v8::Local<v8::String> ToV8(v8::Isolate* isolate, std::string_view utf8) {
  return v8::String::NewFromUtf8(isolate, utf8.data(), v8::NewStringType::kNormal,
                                 static_cast<int>(utf8.size()))
      .ToLocalChecked();
}

v8::Local<v8::String> LastingAscii(v8::Isolate* isolate, std::string_view ascii) {
  struct Text : v8::String::ExternalOneByteStringResource {
    explicit Text(std::string_view given) : ascii(given) {}
    const char* data() const override { return ascii.data(); }
    size_t length() const override { return ascii.size(); }
    std::string_view ascii;
  };
  // V8 takes it over.
  return v8::String::NewExternalOneByte(isolate, new Text(ascii)).ToLocalChecked();
}

std::string FromV8(v8::Local<v8::Value> text) {
  const v8::String::Utf8Value utf8(v8::Isolate::GetCurrent(), text);
  return {*utf8, static_cast<size_t>(utf8.length())};
}

v8::Local<v8::Array> ProblemOf(const v8::TryCatch& attempt) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  const v8::Local<v8::Message> message = attempt.Message();
  std::array<v8::Local<v8::Value>, 3> problem = {
      attempt.Exception(),
      v8::Integer::New(isolate, message->GetLineNumber(isolate->GetCurrentContext()).FromMaybe(0)),
      v8::Integer::New(isolate, message->GetStartColumn() + 1)};
  return v8::Array::New(isolate, problem.data(), problem.size());
}

struct Natives::Entry {
  const char* name;
  v8::FunctionCallback function;
};

std::span<const Natives::Entry> Natives::Entries() {
  static constexpr auto kEntries = std::to_array<Entry>({
      {"send", Send},
      {"callAndWait", CallAndWait},
      {"compile", Compile},
      {"allowEval", AllowEval},
      {"compileModule", Modules::Compile},
      {"wrapAsModule", Modules::Wrap},
      {"bindImport", Modules::Bind},
      {"linkModule", Modules::Link},
      {"evaluateModule", Modules::Evaluate},
      {"namespaceOf", Modules::NamespaceOf},
      {"isEvaluating", Modules::IsEvaluating},
      {"compilePackageFile", PackageFiles::Compile},
      {"codeOfPackageFile", PackageFiles::CodeOf},
      {"library", Libraries::Compile},
      {"clone", Clone},
      {"callerPosition", CallerPosition},
      {"enqueue", Enqueue},
      {"drain", Drain},
      {"promiseState", PromiseState},
      {"promiseResult", PromiseResult},
      {"previewEntries", PreviewEntries},
      {"isProxy", IsProxy},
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

Frame Natives::Receive(std::string_view& payload) {
  for (;;) {
    const Frame frame = channel_.Receive(payload);
    if (frame.type != Frame::Type::kPackageFile) return frame;
    package_files_.Keep(frame, payload);
  }
}

void Natives::BeginTurn(const Frame& frame) {
  platform_.set_clock(frame.number);
  replaying_ = frame.replayed != 0;
}

// The arguments are the frame's index, number and text.
void Natives::Queue(Frame::Type type, const Info& info, int first_argument) {
  v8::Isolate* isolate = info.GetIsolate();
  memory_.ExitIfExhausted();
  const v8::Local<v8::String> text = info[first_argument + 2].As<v8::String>();
  const Frame frame{
      .type = type,
      .index = static_cast<uint32_t>(info[first_argument].As<v8::Number>()->Value()),
      .number = static_cast<int64_t>(info[first_argument + 1].As<v8::Number>()->Value()),
      .length = static_cast<uint32_t>(text->Utf8LengthV2(isolate))};
  text->WriteUtf8V2(isolate, channel_.Queue(frame), frame.length,
                    v8::String::WriteFlags::kReplaceInvalidUtf8);
}

void Natives::Send(const Info& info) {
  static constexpr size_t kFlushBytes = 8192;
  Natives& self = Of(info.GetIsolate());
  const auto type = static_cast<Frame::Type>(info[0].As<v8::Uint32>()->Value());
  if (type == Frame::Type::kLog && self.replaying_) return;
  self.Queue(type, info, 1);
  // What could be the last word of a turn that never ends goes at once. So does the end of a live
  // turn, since the host must know whose time the next one is using.
  const bool urgent = type == Frame::Type::kLog || type == Frame::Type::kPlace ||
                      (type == Frame::Type::kIdle && !self.replaying_);
  if (self.muted_) {
    self.channel_.DropQueued();
  } else if (urgent || self.channel_.queued_bytes() > kFlushBytes) {
    self.channel_.Flush();
  }
}

// In one step, so that a script near the end of its stack cannot come between the two.
void Natives::CallAndWait(const Info& info) {
  v8::Isolate* isolate = info.GetIsolate();
  Natives& self = Of(isolate);
  self.Queue(Frame::Type::kCall, info, 0);
  self.channel_.Queue({.type = Frame::Type::kBlocked});
  std::string_view payload;
  Frame frame = self.Receive(payload);
  v8::Local<v8::Value> seed = v8::Undefined(isolate);
  if (frame.type == Frame::Type::kSeed) {
    seed = ToV8(isolate, payload);
    frame = self.Receive(payload);
  }
  self.BeginTurn(frame);
  std::array<v8::Local<v8::Value>, 3> answer = {
      v8::Boolean::New(isolate, frame.type == Frame::Type::kError), ToV8(isolate, payload), seed};
  info.GetReturnValue().Set(v8::Array::New(isolate, answer.data(), answer.size()));
}

// A function constructor makes sure that the text is a function body and nothing more.
void Natives::Compile(const Info& info) {
  v8::Isolate* isolate = info.GetIsolate();
  const v8::Local<v8::Context> context = isolate->GetCurrentContext();
  const v8::TryCatch attempt(isolate);
  std::array<v8::Local<v8::Value>, 2> arguments = {info[1], info[2]};
  const bool was_allowed = context->IsCodeGenerationFromStringsAllowed();
  context->AllowCodeGenerationFromStrings(true);
  auto function = info[0].As<v8::Function>()->NewInstance(context, 2, arguments.data());
  context->AllowCodeGenerationFromStrings(was_allowed);
  if (function.IsEmpty()) return info.GetReturnValue().Set(ProblemOf(attempt));
  info.GetReturnValue().Set(function.ToLocalChecked());
}

void Natives::AllowEval(const Info& info) {
  info.GetIsolate()->GetCurrentContext()->AllowCodeGenerationFromStrings(info[0]->IsTrue());
}

void Natives::IsProxy(const Info& info) { info.GetReturnValue().Set(info[0]->IsProxy()); }

void Natives::CallerPosition(const Info& info) {
  v8::Isolate* isolate = info.GetIsolate();
  const v8::Local<v8::String> wanted = info[0].As<v8::String>();
  // Each frame costs time, and the script's is nearly always among the first.
  for (const int depth : {4, 200}) {
    const auto trace = v8::StackTrace::CurrentStackTrace(isolate, depth);
    for (int i = 0; i < trace->GetFrameCount(); ++i) {
      const v8::Local<v8::StackFrame> frame = trace->GetFrame(isolate, static_cast<uint32_t>(i));
      const v8::Local<v8::String> name = frame->GetScriptNameOrSourceURL();
      if (name.IsEmpty() || !name->StringEquals(wanted)) continue;
      std::array<v8::Local<v8::Value>, 2> position = {
          v8::Integer::New(isolate, frame->GetLineNumber()),
          v8::Integer::New(isolate, frame->GetColumn())};
      return info.GetReturnValue().Set(v8::Array::New(isolate, position.data(), position.size()));
    }
    if (trace->GetFrameCount() < depth) return;
  }
}

void Natives::Enqueue(const Info& info) {
  info.GetIsolate()->EnqueueMicrotask(info[0].As<v8::Function>());
}

void Natives::Drain(const Info& info) { info.GetIsolate()->PerformMicrotaskCheckpoint(); }

void Natives::PromiseState(const Info& info) {
  if (!info[0]->IsPromise()) return;
  const v8::Local<v8::Promise> promise = info[0].As<v8::Promise>();
  if (!info[1]->IsTrue()) promise->MarkAsHandled();
  info.GetReturnValue().Set(static_cast<int>(promise->State()));
}

void Natives::PromiseResult(const Info& info) {
  info.GetReturnValue().Set(info[0].As<v8::Promise>()->Result());
}

void Natives::PreviewEntries(const Info& info) {
  // V8 would also show what is in a WeakMap, and with that, the collector.
  if (!info[0]->IsMapIterator() && !info[0]->IsSetIterator()) return;
  bool paired = false;
  v8::Local<v8::Array> entries;
  if (!info[0].As<v8::Object>()->PreviewEntries(&paired).ToLocal(&entries)) return;
  std::array<v8::Local<v8::Value>, 2> preview = {entries,
                                                 v8::Boolean::New(info.GetIsolate(), paired)};
  info.GetReturnValue().Set(v8::Array::New(info.GetIsolate(), preview.data(), preview.size()));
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
