#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "bridge/connections.h"
#include "bridge/held.h"
#include "bridge/message.h"
#include "bridge/shapes.h"
#include "bridge/steps.h"
#include "runsdk/runsdk.h"
#include "runsdk/testing.h"

namespace runsdk::bridge {

// A runtime that takes its arguments as the text of values, and answers with messages. Node and
// Python share it, so a new method is one row of a table in bridge.cc, and needs no native code in
// either binding. It never calls into the language, so it can never wait for the language's lock.
class Bridge {
 public:
  Bridge(std::string options, const Sink& sink, HeldText held_text = HeldText::kInBody);
  // Abandons the steps that are under way, and closes.
  ~Bridge();
  Bridge(const Bridge&) = delete;
  Bridge& operator=(const Bridge&) = delete;

  // Calls a method of the runtime with a list of arguments. One result or error will follow.
  // With `watched`, an attempt also sends its events; with `aborted`, it is cancelled from the
  // start.
  void Start(int64_t operation, const std::string& method, std::string arguments, bool watched,
             bool aborted);
  // Stops the run or the worker of an operation, if it has not ended.
  void Abort(int64_t operation);

  // Calls a method that returns at once. Throws Error. A compiled script is identified by the
  // number of the operation that compiled it, until the method "forget" releases it.
  Value Do(const std::string& method, std::string argument);

  Steps& steps() { return steps_; }

  // Calls `action`, which is a Start or a Reply, and then runs the runtime's loop on this thread
  // for a moment, until the next message is ready. Only one thread may ever call Assist.
  void Assist(const std::function<void()>& action);

  // Closes on another thread, and then sends kClosed.
  void BeginClose();

 private:
  using Clock = std::chrono::steady_clock;

  // One call of Start.
  struct Operation {
    int64_t number;
    bool watched;
    // The arguments. Those that the binding left out are undefined.
    std::vector<Value> given;
  };
  using Method = std::function<void(Bridge&, const Operation&)>;
  using ImmediateMethod = Value (*)(Bridge&, const Value& given);

  // The tables of the methods that Start and Do can call.
  static const std::map<std::string_view, Method>& Methods();
  static const std::map<std::string_view, ImmediateMethod>& ImmediateMethods();
  // Makes a Method of a method of Runtime that takes a callback last. Each argument is read by its
  // type. `text_name` names the argument that is a string, in error messages.
  template <class... Parameters>
  static Method Forward(void (Runtime::*method)(Parameters...), const char* text_name = "");
  template <class T>
  T ReadArgument(const Operation& operation, size_t index, const char* text_name);

  std::function<void(const Event&)> Teller(int64_t operation);
  std::stop_token StopOf(int64_t operation);
  Script ScriptOf(const Value& number);
  void Compile(const Operation& operation);
  void Map(const Operation& operation);
  void MapValues(const Operation& operation);
  // Takes a time, and gives the next time that the runtime waits for, or null. Both are numbers.
  void JumpClock(const Operation& operation);
  void Watch(const Operation& operation);
  void ExportReceipts(const Operation& operation);
  void CallCodeTool(const Operation& operation);
  static Value DescribeCodeTool(Bridge& self, const Value& given);
  Value ExplainPolicy(const Value& given);
  // Each handler that is "callback" becomes a step, and each error an event with {runId, error}.
  WorkOptions ReadWorkOptions(const Operation& operation);
  // Takes the step of a `prepare` and the options that it gave. The worker makes the attempt, and
  // the operation ends with the attempt's outcome.
  void AnswerPrepare(const Operation& operation);

  // Connects an attempt to its operation, for steps, events and Abort.
  template <class Options>
  Options ForAttempt(const Operation& operation, Options options) {
    options.context = operation.number;
    if (operation.watched) options.on_event = Teller(operation.number);
    options.stop = StopOf(operation.number);
    return options;
  }

  template <class T>
  Callback<T> Finisher(int64_t operation) {
    return [this, operation](Result<T> result) {
      Finish(operation, Result<Message>::Of([&] { return Shape(std::move(result.value())); }));
    };
  }

  void Finish(int64_t operation, Result<Message> result);
  void CloseWhenAsked(const std::stop_token& destroyed);

  std::atomic<int64_t> messages_ = 0;
  int skips_ = 0;
  int skips_left_ = 0;
  Clock::time_point streak_began_;
  Clock::time_point last_assist_;
  Sink sink_;
  Steps steps_;
  std::mutex mutex_;
  std::map<int64_t, std::stop_source> stops_;
  std::map<int64_t, Script> scripts_;
  // Set if the language gave a clock. The method "jumpClock" moves it.
  std::optional<ManualClock> clock_;
  Runtime runtime_;
  Connections connections_{runtime_};
  bool closing_ = false;
  std::condition_variable_any close_asked_;
  // It starts with the bridge, since tasks may have used up the system's limit on processes by the
  // time of the close.
  std::jthread closer_;
};

}  // namespace runsdk::bridge
