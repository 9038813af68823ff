#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <utility>

#include "bridge/loaded_apis.h"
#include "bridge/message.h"
#include "runsdk/runsdk.h"

namespace runsdk::bridge {

// The context of work that holds the language's own thread, and so cannot wait for a step. The work
// is done again with one more reply each time, until it needs no further step.
struct Replies {
  // Each is [how, text], as in Steps::Reply.
  std::deque<Value> given;
  // The first step that had none: {step, head, body}, the last two as text.
  std::optional<Value> wanted{};
};

// The context of an attempt that a worker makes, which the binding awaits as an operation. The
// worker drops options that come too late; the destructor then ends the operation with INTERRUPTED.
class PreparedAttempt {
 public:
  PreparedAttempt(int64_t operation, Callback<Outcome> done)
      : operation_(operation), done_(std::move(done)) {}
  ~PreparedAttempt();
  PreparedAttempt(const PreparedAttempt&) = delete;
  PreparedAttempt& operator=(const PreparedAttempt&) = delete;

  int64_t operation() const { return operation_; }
  void End(Result<Outcome> outcome) { std::exchange(done_, nullptr)(std::move(outcome)); }

 private:
  int64_t operation_;
  Callback<Outcome> done_;
};

// The checks, rules and functions that are in progress in a binding's language. The context of
// their attempt must be the number of its operation, a shared_ptr to a PreparedAttempt, or a
// pointer to Replies. Any thread may call these methods.
class Steps {
 public:
  explicit Steps(Sink sink) : sink_(std::move(sink)) {}

  // `revision` counts how often the name of the step's function has been given to a new function.
  // The language finds the function by both, since an attempt keeps the one that it began with.
  //
  // A validator can spend a kilobyte on each wrong value, in the application's own memory. So
  // arguments of more than `max_values` (0: any number) are refused before it sees them.
  decltype(HostFunction::check) Checker(size_t max_values, int64_t revision);
  Rule Judge(Message::Kind kind, int64_t revision = 0);
  Reviewer Review();
  Simulator Simulate(int64_t revision);
  decltype(HostFunction::run) Runner(int64_t revision);
  ModuleLoader Loader();
  void Pull(Call& call, const Value& request, Callback<Value> done);
  void CloseIterator(int64_t number, Callback<Value> done);
  // Waits for the result.
  Value CallHook(Call& call, const std::string& name, const Value& args);
  LoadedApis& apis() { return apis_; }
  void Warn(const std::vector<std::string>& problems) {
    for (const std::string& text : problems)
      sink_({.kind = Message::Kind::kWarning, .body = VisibleText(text)});
  }
  // Calls a handler of a worker. `done` gets a Reply, and `prepared` gets a ReplyToPrepare.
  void Handle(int64_t operation, const char* handler, Message subject, Callback<Value> done,
              Callback<ResumeOptions> prepared);

  // `how` says what `text` is:
  //   "value"           the result; of a rule, a boolean or {verdict, reason, ...}
  //   "scriptError"     [code, message], perhaps with details as a third element
  //   "mismatch"        a string: why the arguments do not fit
  //   "undeliverable"   a string: why the result cannot cross
  //   "iterator"        nothing: the function gave an iterator, which has the number of this step
  //   "outcomeUnknown", "notStarted", "hostError"   nothing
  void Reply(int64_t step, const std::string& how, std::string text);
  // Ends a step of the handler `prepare`. A later Reply to the step is ignored.
  void ReplyToPrepare(int64_t step, ResumeOptions options);

  // `text` is {provider, url, reason}, {question, details}, {progress}, {label} or {authorization:
  // true}. Gives nothing if the call is suspended.
  std::optional<Value> Ask(int64_t step, std::string text);

  // The language can run no more code. Every step fails, now and later.
  void Abandon();
  bool has_open();

 private:
  struct Step {
    Callback<Value> done;
    Callback<ResumeOptions> prepared;
    // Only while a function runs. It lives as long as `done`.
    Call* call = nullptr;
    std::optional<std::stop_callback<std::function<void()>>> on_stop;
  };

  void Begin(Message::Kind kind, const CallInfo& info, Call* call, const Value& args,
             Callback<Value> done, int64_t revision = 0);
  void Begin(Message message, Call* call, Callback<Value> done,
             Callback<ResumeOptions> prepared = nullptr);

  Sink sink_;
  LoadedApis apis_;
  std::mutex mutex_;
  std::unordered_map<int64_t, std::shared_ptr<Step>> steps_;
  int64_t next_ = 1;
  bool abandoned_ = false;
};

}  // namespace runsdk::bridge
