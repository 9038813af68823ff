#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/harness.h"

namespace runsdk::test {

// An application with Tools and a few writes, whose runtime can be replaced as in a restart.
class Talk {
 public:
  explicit Talk(RuntimeOptions given = {}) : options(std::move(given)) {
    options.clock = clock.function();
    options.functions.Add(tools.functions);
    options.functions.Add("credit", [this](const std::string& who, int amount) {
      const std::scoped_lock lock(mutex_);
      credits_.push_back(who + " " + std::to_string(amount));
      return Value::Object({{"id", "credit-" + std::to_string(credits_.size())}});
    });
    options.functions.Add("wire", [](int) { throw OutcomeUnknown("the line went dead"); });
    options.functions.Add("login", {.effect = Effect::kRead, .secret = {"result.token"}},
                          [] { return Value::Object({{"token", "tok-12345"}}); });
    options.functions.Add("diary", {.effect = Effect::kRead, .labels = {"private"}},
                          [] { return "dear diary"; });
    Restart();
  }

  static RuntimeOptions WithStore(const Scratch& scratch) {
    return {.store = NewStore(scratch), .keys = StoreKeys()};
  }

  void Restart() { runtime_.emplace(options); }
  Runtime& runtime() { return runtime_.value(); }

  std::future<Outcome> Start(const std::string& source, RunOptions run = {}) {
    if (run.session.empty()) run.session = "talk";
    return runtime().Run(source, std::move(run));
  }
  Outcome Say(const std::string& source, RunOptions run = {}) {
    return Start(source, std::move(run)).get();
  }
  Outcome Approve(const Outcome& paused) {
    return runtime().Resume(CheckpointOf(paused), ApproveAll(paused)).get();
  }
  SessionInfo Describe() { return runtime().DescribeSession("talk").get(); }
  std::vector<std::string> credits() {
    const std::scoped_lock lock(mutex_);
    return credits_;
  }

  Tools tools;
  TestClock clock;
  RuntimeOptions options;

 private:
  std::mutex mutex_;
  std::vector<std::string> credits_;
  std::optional<Runtime> runtime_;
};

inline SessionChange ChangeOf(const Outcome& outcome) { return outcome.session.value().change; }

// As in "a: number, b: string".
inline std::string Listed(const std::vector<Variable>& variables) {
  std::string text;
  for (const Variable& variable : variables)
    text += (text.empty() ? "" : ", ") + variable.name + ": " + variable.type;
  return text;
}

}  // namespace runsdk::test
