#include "bridge/bridge.h"

#include <algorithm>
#include <utility>

#include "bridge/options.h"

namespace runsdk::bridge {
namespace {

Message Shape(const Outcome& outcome) {
  Message message{.body = outcome.ToValue()};
  for (const CallRecord& call : outcome.calls) {
    if (outcome.error.cause && call.error && call.error->cause == outcome.error.cause)
      message.head = call.index;
  }
  return message;
}

Message Shape(const std::vector<Request>& requests) {
  ValueWriter out;
  out.BeginArray();
  for (const Request& request : requests) out.Append(request.ToValue());
  return {.body = out.EndArray().Finish()};
}

Message Shape(const RunInfo& info) {
  return {.body = Value::Object({{"application", info.application},
                                 {"scope", info.scope},
                                 {"principal", info.principal},
                                 {"source", info.source},
                                 {"input", info.input},
                                 {"metadata", info.metadata},
                                 {"startedAt", FormatTime(info.started_at)},
                                 {"outcome", info.outcome.ToValue()}})};
}

Message Shape(const SandboxReport& report) { return {.body = report}; }

std::string Text(const Value& value, const char* what) {
  try {
    return value.As<std::string>();
  } catch (const ValueMismatch& mismatch) {
    throw Error(code::kInvalidOption, mismatch.At(what).what());
  }
}

}  // namespace

Value DescribeError(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    const auto* known = dynamic_cast<const Error*>(&error);
    return Value::Object({{"code", known != nullptr ? known->code() : code::kHostError},
                          {"message", VisibleText(error.what())}});
  }
}

Bridge::Bridge(std::string options, const Sink& sink)
    : sink_(sink),
      steps_(sink),
      runtime_(ReadRuntimeOptions(Value::Parse(std::move(options)), steps_)) {}

Bridge::~Bridge() { steps_.Abandon(); }

void Bridge::Start(int64_t operation, const std::string& method, std::string arguments,
                   bool watched, bool aborted) {
  if (aborted) {
    const std::scoped_lock lock(mutex_);
    stops_[operation].request_stop();
  }
  try {
    Dispatch(operation, method, Value::Parse(std::move(arguments)), watched);
  } catch (...) {
    Finish(operation, std::current_exception());
  }
}

void Bridge::Dispatch(int64_t operation, const std::string& method, const Value& arguments,
                      bool watched) {
  using Requests = std::vector<Request>;
  auto given = arguments.As<std::vector<Value>>();
  given.resize(3);
  if (method == "run") {
    runtime_.Run(Text(given[0], "source"),
                 ForAttempt(operation, watched, ReadRunOptions(given[1], steps_)),
                 Finisher<Outcome>(operation));
  } else if (method == "resume") {
    runtime_.Resume(ReadCheckpoint(given[0]), ReadDecisions(given[1]),
                    ForAttempt(operation, watched, ReadResumeOptions(given[2], steps_)),
                    Finisher<Outcome>(operation));
  } else if (method == "decide") {
    runtime_.Decide(ReadDecisions(given[0]), ReadAccess(given[1]), Finisher<Requests>(operation));
  } else if (method == "pending") {
    runtime_.Pending(ReadPendingQuery(given[0]), Finisher<Requests>(operation));
  } else if (method == "get") {
    runtime_.Get(Text(given[0], "run"), ReadAccess(given[1]), Finisher<Outcome>(operation));
  } else if (method == "describe") {
    runtime_.Describe(Text(given[0], "run"), ReadAccess(given[1]), Finisher<RunInfo>(operation));
  } else if (method == "cancel") {
    runtime_.Cancel(Text(given[0], "run"), ReadAccess(given[1]), Finisher<Outcome>(operation));
  } else if (method == "inspectSandbox") {
    runtime_.InspectSandbox(Finisher<SandboxReport>(operation));
  } else {
    throw Error(code::kInvalidOption, "there is no method " + method);
  }
}

template <class Options>
Options Bridge::ForAttempt(int64_t operation, bool watched, Options options) {
  options.context = operation;
  if (watched) {
    options.on_event = [this, operation](const Event& event) {
      sink_({.kind = Message::Kind::kEvent, .operation = operation, .body = event.ToValue()});
    };
  }
  const std::scoped_lock lock(mutex_);
  options.stop = stops_[operation].get_token();
  return options;
}

template <class T>
Callback<T> Bridge::Finisher(int64_t operation) {
  return [this, operation](Result<T> result) {
    Finish(operation, Result<Message>::Of([&] { return Shape(result.value()); }));
  };
}

void Bridge::Finish(int64_t operation, Result<Message> result) {
  {
    const std::scoped_lock lock(mutex_);
    stops_.erase(operation);
  }
  Message message =
      result.ok() ? std::move(result.value()) : Message{.body = DescribeError(result.error())};
  message.kind = result.ok() ? Message::Kind::kResult : Message::Kind::kError;
  message.operation = operation;
  sink_(std::move(message));
}

void Bridge::Abort(int64_t operation) {
  std::unique_lock lock(mutex_);
  const auto found = stops_.find(operation);
  if (found == stops_.end()) return;
  const std::stop_source stop = found->second;
  lock.unlock();
  stop.request_stop();
}

Value Bridge::Do(const std::string& method, std::string argument) {
  if (method == "types") return runtime_.Types();
  if (method != "add") throw Error(code::kInvalidOption, "there is no method " + method);
  runtime_.Add(ReadFunctions(Value::Parse(std::move(argument)), steps_));
  return {};
}

void Bridge::BeginClose() {
  const std::scoped_lock lock(mutex_);
  if (closer_.joinable()) return;
  closer_ = std::jthread([this] {
    runtime_.Close();
    sink_({.kind = Message::Kind::kClosed});
  });
}

}  // namespace runsdk::bridge
