#include "support/harness.h"

#include <condition_variable>
#include <mutex>
#include <stdexcept>

namespace runsdk::test {

Key TestKey(int number) {
  Key key;
  key.bytes.fill(static_cast<std::byte>(number));
  return key;
}

Tools::Tools() {
  functions.Add("tools.echo", {.effect = Effect::kRead}, [](const Value& value) { return value; });
  functions.Add("tools.slow", {.effect = Effect::kRead, .execution = Execution::kFiber},
                [](Call& call, int millis, const Value& value) {
                  call.Sleep(std::chrono::milliseconds(millis));
                  return value;
                });
  functions.Add("tools.count", [count = counted] { return ++*count; });
  functions.Add("tools.fail", [](const std::string& text) { throw std::runtime_error(text); });
  functions.Add("tools.gate", {.approval = kAlways}, [count = gated](const Value& value) {
    ++*count;
    return value;
  });
}

void Latch::Wait() const {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, state_->source.get_token(), std::chrono::seconds(30),
                                         [] { return false; });
  if (!is_open()) throw std::runtime_error("the latch never opened");
}

std::function<void(const Event&)> OpenOnLog(const Latch& latch) {
  return [latch](const Event& event) {
    if (event.kind == Event::Kind::kLog) latch.Open();
  };
}

Checkpoint CheckpointOf(const Outcome& outcome) {
  return outcome.continuation.empty() ? Checkpoint{.run_id = outcome.run_id}
                                      : Checkpoint{.continuation = outcome.continuation};
}

std::vector<Decision> ApproveAll(const Outcome& outcome) {
  std::vector<Decision> decisions;
  decisions.reserve(outcome.requests.size());
  for (const Request& request : outcome.requests) decisions.push_back(request.Approve("tester"));
  return decisions;
}

std::string Statuses(const Outcome& outcome) {
  std::string text;
  for (const CallRecord& call : outcome.calls)
    text.append(text.empty() ? "" : " ").append(NameOf(call.status));
  return text;
}

std::string LogText(const Outcome& outcome) {
  std::string text;
  for (const LogLine& line : outcome.logs) text += line.text + "\n";
  return text;
}

testing::AssertionResult Completes(const Outcome& outcome, const std::string& json) {
  if (outcome.completed() && outcome.value == (json == "undefined" ? Value() : Json(json))) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "expected " << json << ", got " << testing::PrintToString(outcome);
}

testing::AssertionResult Fails(const Outcome& outcome, const std::string& code,
                               const std::string& part) {
  if (outcome.failed() && outcome.error.code == code && Contains(outcome.error.message, part)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "expected " << code << " with \"" << part << "\", got "
                                     << testing::PrintToString(outcome);
}

testing::AssertionResult Throws(const std::function<void()>& action, const std::string& code,
                                const std::string& part) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() == code && Contains(error.what(), part)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it threw " << error.code() << ": " << error.what();
  }
  return testing::AssertionFailure() << "it did not throw " << code;
}

testing::AssertionResult Contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\"" << part << "\" is not in:\n" << text.substr(0, 2000);
}

void CheckCases(const std::vector<Case>& cases, const RunOptions& options) {
  Runtime runtime({.functions = Tools().functions});
  for (const Case& one : cases) {
    SCOPED_TRACE(one.source.substr(0, 300));
    const Outcome outcome = runtime.Run(one.source, options).get();
    EXPECT_TRUE(one.code.empty() ? Completes(outcome, one.expected)
                                 : Fails(outcome, one.code, one.expected));
    if (one.line > 0) {
      EXPECT_EQ(outcome.error.line, one.line);
    }
  }
}

}  // namespace runsdk::test
