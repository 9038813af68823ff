// The bridge as a Node-API class. src/native.ts has its types.

#include <napi.h>

#include <deque>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "bridge/bridge.h"
#include "node/unread_calls.h"

namespace runsdk::bridge {
namespace {

Napi::String ToJs(Napi::Env env, std::string_view text) {
  return Napi::String::New(env, text.data(), text.size());
}

// Buffers are outside the heap, and so do not count against its limit.
Napi::Value ToBuffers(Napi::Env env, const std::vector<Value>& values) {
  if (values.empty()) return env.Undefined();
  const Napi::Array buffers = Napi::Array::New(env, values.size());
  uint32_t index = 0;
  for (const Value& value : values)
    buffers.Set(index++, Napi::Buffer<char>::Copy(env, value.text().data(), value.text().size()));
  return buffers;
}

using SharedUsers = std::shared_ptr<UnreadCalls::Users>;

Napi::Value ToHandle(Napi::Env env, SharedCalls calls) {
  if (!calls) return env.Undefined();
  return Napi::External<UnreadCalls>::New(
      env, new UnreadCalls(env, *env.GetInstanceData<SharedUsers>(), std::move(calls)),
      [](Napi::Env, UnreadCalls* unread) { delete unread; });
}

// The messages that Node has handed over and JavaScript has not had yet. Node delivers up to a
// thousand without letting its loop turn, so JavaScript pauses them after large ones.
struct Backlog {
  std::deque<std::unique_ptr<Message>> messages;
  // How many calls of Deliver have delivered nothing, and must be made up for.
  size_t owed = 0;
  bool paused = false;
};

// Delivers the oldest message. `sent` is null in a call that makes up for an earlier one.
void Deliver(Napi::Env env, Napi::Function receive, Backlog* backlog, Message* sent) {
  std::unique_ptr<Message> message(sent);
  // Without an environment, Node is only emptying the queue.
  if (env == nullptr) return;
  if (message) backlog->messages.push_back(std::move(message));
  if (backlog->paused) return void(++backlog->owed);
  message = std::move(backlog->messages.front());
  backlog->messages.pop_front();
  try {
    receive.Call({ToJs(env, NameOf(message->kind)),
                  Napi::Number::New(env, static_cast<double>(message->operation)),
                  Napi::Number::New(env, static_cast<double>(message->step)),
                  ToJs(env, message->head.text()), ToJs(env, message->body.text()),
                  ToBuffers(env, message->held), ToHandle(env, std::move(message->calls))});
  } catch (const Napi::Error& error) {
    error.ThrowAsJavaScriptException();
  }
}

using Queue = Napi::TypedThreadSafeFunction<Backlog, Message, Deliver>;

// Gives what `action` throws to JavaScript with its code.
template <class Action>
auto Guarded(Napi::Env env, const Action& action) {
  try {
    return action();
  } catch (const Napi::Error&) {
    throw;
  } catch (const std::exception&) {
    const Value described = DescribeError(std::current_exception());
    const Napi::Error error = Napi::Error::New(env, described["message"].As<std::string>());
    error.Set("code", described["code"].As<std::string>());
    throw Napi::Error(error);
  }
}

class NativeBridge : public Napi::ObjectWrap<NativeBridge> {
 public:
  using Info = Napi::CallbackInfo;

  static Napi::Function Define(Napi::Env env) {
    return DefineClass(
        env, "Bridge",
        {InstanceMethod<&NativeBridge::Start>("start"),
         InstanceMethod<&NativeBridge::Abort>("abort"), InstanceMethod<&NativeBridge::Do>("do"),
         InstanceMethod<&NativeBridge::Reply>("reply"), InstanceMethod<&NativeBridge::Ask>("ask"),
         InstanceMethod<&NativeBridge::KeepAlive>("keepAlive"),
         InstanceMethod<&NativeBridge::Pause>("pause"),
         InstanceMethod<&NativeBridge::BeginClose>("beginClose"),
         InstanceMethod<&NativeBridge::Release>("release")});
  }

  explicit NativeBridge(const Info& info)
      : ObjectWrap(info),
        queue_(Queue::New(info.Env(), info[1].As<Napi::Function>(), "runsdk", 0, 1, new Backlog(),
                          [](Napi::Env, void*, Backlog* backlog) { delete backlog; })) {
    const Sink sink = [queue = queue_](Message message) {
      auto sent = std::make_unique<Message>(std::move(message));
      if (queue.NonBlockingCall(sent.get()) == napi_ok) std::ignore = sent.release();
    };
    try {
      bridge_ = Guarded(info.Env(), [&] {
        return std::make_unique<Bridge>(Text(info[0]), sink, HeldText::kApart);
      });
    } catch (...) {
      queue_.Release();
      throw;
    }
    queue_.Unref(info.Env());
    // Hooks run last to first, so this one ends the runtime's threads before Node frees the queue.
    napi_add_env_cleanup_hook(info.Env(), OnExit, this);
    // Until then, or until `release`, the hook needs this object.
    Ref();
  }

  // At exit, Deno destroys objects before it runs the hooks.
  ~NativeBridge() override {
    if (bridge_) napi_remove_env_cleanup_hook(Env(), OnExit, this);
  }
  NativeBridge(const NativeBridge&) = delete;
  NativeBridge& operator=(const NativeBridge&) = delete;

 private:
  static std::string Text(const Napi::Value& value) { return value.As<Napi::String>().Utf8Value(); }
  static int64_t Id(const Napi::Value& value) { return value.As<Napi::Number>().Int64Value(); }
  static void OnExit(void* self) { static_cast<NativeBridge*>(self)->bridge_.reset(); }

  Bridge& bridge() const {
    if (!bridge_) throw Error(code::kRuntimeClosed, "the runtime is closed");
    return *bridge_;
  }

  // With other operations under way, this thread has better things to do than to wait.
  void Step(const std::function<void()>& action, bool is_alone) const {
    is_alone ? bridge().Assist(action) : action();
  }

  void Start(const Info& info) {
    Guarded(info.Env(), [&] {
      Step(
          [&] {
            bridge().Start(Id(info[0]), Text(info[1]), Text(info[2]), info[3].ToBoolean(),
                           info[4].ToBoolean());
          },
          operations_ == 0);
    });
  }
  void Abort(const Info& info) {
    if (bridge_) bridge_->Abort(Id(info[0]));
  }
  Napi::Value Do(const Info& info) {
    return Guarded(info.Env(), [&] {
      return ToJs(info.Env(), bridge().Do(Text(info[0]), Text(info[1])).text());
    });
  }
  void Reply(const Info& info) {
    if (bridge_)
      Step([&] { bridge_->steps().Reply(Id(info[0]), Text(info[1]), Text(info[2])); },
           operations_ == 1);
  }
  Napi::Value Ask(const Info& info) {
    const auto answer =
        Guarded(info.Env(), [&] { return bridge().steps().Ask(Id(info[0]), Text(info[1])); });
    return answer ? ToJs(info.Env(), answer->text()) : info.Env().Undefined();
  }
  void KeepAlive(const Info& info) {
    operations_ = Id(info[0]);
    if (bridge_) operations_ > 0 ? queue_.Ref(info.Env()) : queue_.Unref(info.Env());
  }
  void Pause(const Info& info) {
    if (!bridge_) return;
    Backlog& backlog = *queue_.GetContext();
    backlog.paused = info[0].ToBoolean();
    for (; !backlog.paused && backlog.owed > 0; --backlog.owed) queue_.NonBlockingCall(nullptr);
  }
  void BeginClose(const Info& info) {
    Guarded(info.Env(), [&] { bridge().BeginClose(); });
  }
  void Release(const Info& info) {
    if (!bridge_) return;
    bridge_.reset();
    napi_remove_env_cleanup_hook(info.Env(), OnExit, this);
    queue_.Release();
    Unref();
  }

  Queue queue_;
  std::unique_ptr<Bridge> bridge_;
  int64_t operations_ = 0;
};

Napi::Value TakeCalls(const Napi::CallbackInfo& info) {
  return Guarded(info.Env(), [&] {
    const SharedCalls calls = info[0].As<Napi::External<UnreadCalls>>().Data()->Take();
    if (!calls) throw std::logic_error("the calls of this outcome could not be read");
    const Message message = ShapeOfCalls(*calls, HeldText::kApart);
    const Napi::Object taken = Napi::Object::New(info.Env());
    taken.Set("body", ToJs(info.Env(), message.body.text()));
    taken.Set("held", ToBuffers(info.Env(), message.held));
    return taken;
  });
}

template <std::string (*kRender)(std::string)>
Napi::Value ForModel(const Napi::CallbackInfo& info) {
  return Guarded(info.Env(), [&] {
    const auto text = info[0].As<Napi::Buffer<char>>();
    return ToJs(info.Env(), kRender(std::string(text.Data(), text.Length())));
  });
}

Napi::Value IsUsableName(const Napi::CallbackInfo& info) {
  const auto added = Result<bool>::Of([&] {
    const auto nothing = [](Call&, const Value&, const Callback<Value>&) {};
    FunctionSet().Add(info[0].As<Napi::String>().Utf8Value(), HostFunction{.run = nothing});
    return true;
  });
  return Napi::Boolean::New(info.Env(), added.ok());
}

Napi::Object Initialize(Napi::Env env, Napi::Object exports) {
  env.SetInstanceData(new SharedUsers(std::make_shared<UnreadCalls::Users>()));
  exports.Set("takeCalls", Napi::Function::New<TakeCalls>(env));
  exports.Set("isUsableName", Napi::Function::New<IsUsableName>(env));
  exports.Set("Bridge", NativeBridge::Define(env));
  exports.Set("modelText", Napi::Function::New<ForModel<ModelTextOf>>(env));
  exports.Set("modelContent", Napi::Function::New<ForModel<ModelContentOf>>(env));
  return exports;
}

}  // namespace
}  // namespace runsdk::bridge

using runsdk::bridge::Initialize;
NODE_API_MODULE(runsdk, Initialize)
