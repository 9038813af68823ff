// The bridge as a Python module. runsdk/_native.pyi has its types.
//
// No thread of the runtime ever takes the GIL: messages wait in a queue for a Python thread.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <tuple>

#include "bridge/bridge.h"

namespace runsdk::bridge {
namespace {

namespace nb = nanobind;

class QueuedBridge {
 public:
  explicit QueuedBridge(std::string options)
      : bridge_(std::move(options), [this](Message message) {
          const std::scoped_lock lock(mutex_);
          messages_.push_back(std::move(message));
          arrived_.notify_one();
        }) {}

  Bridge& bridge() { return bridge_; }

  std::tuple<std::string, int64_t, int64_t, std::string, std::string> Receive() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return !messages_.empty(); });
    const Message message = std::move(messages_.front());
    messages_.pop_front();
    lock.unlock();
    return {std::string(NameOf(message.kind)), message.operation, message.step,
            std::string(message.head.text()), std::string(message.body.text())};
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Message> messages_;
  Bridge bridge_;
};

void Define(nb::module_& module) {
  // A forked child must leave its parent's bridges alone, and so never frees them.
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
  nb::class_<QueuedBridge>(module, "Bridge")
      .def(nb::init<std::string>(), without_gil)
      .def("receive", &QueuedBridge::Receive, without_gil)
      .def("start",
           [](QueuedBridge& self, int64_t operation, const std::string& method,
              std::string arguments, bool watched) {
             self.bridge().Start(operation, method, std::move(arguments), watched, false);
           })
      .def("abort", [](QueuedBridge& self, int64_t operation) { self.bridge().Abort(operation); })
      .def("do",
           [](QueuedBridge& self, const std::string& method, std::string argument) {
             return std::string(self.bridge().Do(method, std::move(argument)).text());
           })
      .def("reply",
           [](QueuedBridge& self, int64_t step, const std::string& how, std::string text) {
             self.bridge().steps().Reply(step, how, std::move(text));
           })
      .def("ask",
           [](QueuedBridge& self, int64_t step, std::string request) -> std::optional<std::string> {
             const auto answer = self.bridge().steps().Ask(step, std::move(request));
             return answer ? std::optional<std::string>(answer->text()) : std::nullopt;
           })
      .def("abandon", [](QueuedBridge& self) { self.bridge().steps().Abandon(); })
      .def("begin_close", [](QueuedBridge& self) { self.bridge().BeginClose(); })
      .def("leak", [](nb::handle self) { self.inc_ref(); });
}

}  // namespace
}  // namespace runsdk::bridge

NB_MODULE(_native, module) { runsdk::bridge::Define(module); }
