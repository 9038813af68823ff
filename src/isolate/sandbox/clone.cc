#include "isolate/sandbox/clone.h"

#include <array>
#include <cstdlib>
#include <memory>

namespace runsdk::internal {
namespace {

class Refuser : public v8::ValueSerializer::Delegate {
 public:
  explicit Refuser(v8::Local<v8::Function> make_error) : make_error_(make_error) {}

  void ThrowDataCloneError(v8::Local<v8::String> message) override {
    v8::Isolate* isolate = v8::Isolate::GetCurrent();
    std::array<v8::Local<v8::Value>, 1> arguments = {message};
    v8::Local<v8::Value> error;
    if (make_error_->Call(isolate->GetCurrentContext(), v8::Undefined(isolate), 1, arguments.data())
            .ToLocal(&error))
      isolate->ThrowException(error);
  }

  // These keep their state out of sight, and would be copied as empty objects.
  bool HasCustomHostObject(v8::Isolate*) override { return true; }
  v8::Maybe<bool> IsHostObject(v8::Isolate* isolate, v8::Local<v8::Object> object) override {
    v8::Local<v8::String> tag;
    if (!object->ObjectProtoToString(isolate->GetCurrentContext()).ToLocal(&tag))
      return v8::Nothing<bool>();
    const v8::String::Utf8Value text(isolate, tag);
    const std::string_view name(*text, static_cast<size_t>(text.length()));
    return v8::Just(name == "[object URL]" || name == "[object URLSearchParams]");
  }
  v8::Maybe<bool> WriteHostObject(v8::Isolate* isolate, v8::Local<v8::Object>) override {
    ThrowDataCloneError(ToV8(isolate, "Cannot clone object of unsupported type."));
    return v8::Nothing<bool>();
  }

  // To be refused memory and go on would show a script the collector.
  void* ReallocateBufferMemory(void* old_buffer, size_t size, size_t* actual_size) override {
    void* buffer = std::realloc(old_buffer, *actual_size = size);
    if (buffer == nullptr) std::get_new_handler()();
    return buffer;
  }

 private:
  v8::Local<v8::Function> make_error_;
};

}  // namespace

void Clone(const CallbackInfo& info) {
  v8::Isolate* isolate = info.GetIsolate();
  const v8::Local<v8::Context> context = isolate->GetCurrentContext();
  Refuser refuser(info[1].As<v8::Function>());
  v8::ValueSerializer writer(isolate, &refuser);
  writer.WriteHeader();
  if (writer.WriteValue(context, info[0]).IsNothing()) return;
  const auto [bytes, size] = writer.Release();
  const std::unique_ptr<uint8_t, decltype(&std::free)> owner(bytes, std::free);

  v8::ValueDeserializer reader(isolate, bytes, size);
  v8::Local<v8::Value> copy;
  if (reader.ReadHeader(context).IsJust() && reader.ReadValue(context).ToLocal(&copy))
    info.GetReturnValue().Set(copy);
}

}  // namespace runsdk::internal
