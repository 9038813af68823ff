// The bridge as a Python module. runsdk/_native.pyi has its types.
//
// No thread of the runtime ever takes the GIL: messages wait in a queue for a Python thread.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <tuple>

#include "bridge/bridge.h"

namespace runsdk::bridge {
namespace {

namespace nb = nanobind;

// Message::calls, for an outcome in Python.
struct Calls {
  std::string Text() const {
    return std::string(ShapeOfCalls(*records, HeldText::kInBody).body.text());
  }

  SharedCalls records;
};

class QueuedBridge {
 public:
  explicit QueuedBridge(std::string options)
      : bridge_(std::move(options), [this](Message message) {
          const std::scoped_lock lock(mutex_);
          messages_.push_back(std::move(message));
          arrived_.notify_one();
        }) {}

  Bridge& bridge() { return bridge_; }

  std::tuple<std::string, int64_t, int64_t, std::string, std::string, std::optional<Calls>>
  Receive() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return !messages_.empty(); });
    const Message message = std::move(messages_.front());
    messages_.pop_front();
    lock.unlock();
    return {std::string(NameOf(message.kind)),
            message.operation,
            message.step,
            std::string(message.head.text()),
            std::string(message.body.text()),
            message.calls ? std::optional(Calls{message.calls}) : std::nullopt};
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Message> messages_;
  Bridge bridge_;
};

// Python may collect a bridge in a forked child, even one that was closed before the fork. The
// child has none of its threads to join, so only the process that made a bridge frees it.
class ProcessBridge {
 public:
  explicit ProcessBridge(std::string options)
      : queued_(std::make_unique<QueuedBridge>(std::move(options))) {}
  ~ProcessBridge() {
    if (getpid() != maker_) std::ignore = queued_.release();
  }
  ProcessBridge(const ProcessBridge&) = delete;
  ProcessBridge& operator=(const ProcessBridge&) = delete;

  Bridge& bridge() { return queued_->bridge(); }
  auto Receive() { return queued_->Receive(); }

 private:
  std::unique_ptr<QueuedBridge> queued_;
  pid_t maker_ = getpid();
};

void Define(nb::module_& module) {
  // A forked child may end with bridges that threads of its parent still refer to.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& exception, void*) {
    try {
      std::rethrow_exception(exception);
    } catch (const Error& error) {
      const nb::object type = nb::module_::import_("runsdk._errors").attr("RunsdkError");
      PyErr_SetObject(type.ptr(), type(error.code(), VisibleText(error.what())).ptr());
    }
  });

  const nb::call_guard<nb::gil_scoped_release> without_gil;
  module.def("model_text", &ModelTextOf, without_gil);
  module.def("model_content", &ModelContentOf, without_gil);
  nb::class_<Calls>(module, "Calls").def("text", &Calls::Text, without_gil);
  nb::class_<ProcessBridge>(module, "Bridge")
      .def(nb::init<std::string>(), without_gil)
      .def("receive", &ProcessBridge::Receive, without_gil)
      .def("start",
           [](ProcessBridge& self, int64_t operation, const std::string& method,
              std::string arguments, bool watched) {
             self.bridge().Start(operation, method, std::move(arguments), watched, false);
           })
      .def("abort", [](ProcessBridge& self, int64_t operation) { self.bridge().Abort(operation); })
      .def("do",
           [](ProcessBridge& self, const std::string& method, std::string argument) {
             return std::string(self.bridge().Do(method, std::move(argument)).text());
           })
      .def("reply",
           [](ProcessBridge& self, int64_t step, const std::string& how, std::string text) {
             self.bridge().steps().Reply(step, how, std::move(text));
           })
      .def(
          "ask",
          [](ProcessBridge& self, int64_t step, std::string request) -> std::optional<std::string> {
            const auto answer = self.bridge().steps().Ask(step, std::move(request));
            return answer ? std::optional<std::string>(answer->text()) : std::nullopt;
          })
      .def("abandon", [](ProcessBridge& self) { self.bridge().steps().Abandon(); })
      .def("begin_close", [](ProcessBridge& self) { self.bridge().BeginClose(); });
}

}  // namespace
}  // namespace runsdk::bridge

NB_MODULE(_native, module) { runsdk::bridge::Define(module); }
