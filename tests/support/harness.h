#pragma once

// What most tests share: a few host functions, and ways to say what an outcome should be.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "runsdk/runsdk.h"
#include "support/processes.h"
#include "support/scratch.h"
#include "support/stores.h"

namespace runsdk {

inline void PrintTo(const Outcome& outcome, std::ostream* out) {
  *out << outcome.ToValue().text().substr(0, 2000);
}

namespace test {

inline Value Json(const std::string& text) { return Value::Parse(text); }

Key TestKey(int number = 1);
inline constexpr char kCli[] = RUNSDK_BIN_DIR "/runsdk";
inline constexpr char kStandInSandbox[] = RUNSDK_BIN_DIR "/stand_in_sandbox";

// tools.echo(x) and tools.slow(ms, x) are reads. tools.count() gives 1, 2, 3 and so on,
// tools.fail(text) throws an ordinary exception, and tools.gate(x) needs approval.
struct Tools {
  Tools();

  std::shared_ptr<std::atomic<int>> counted = std::make_shared<std::atomic<int>>(0);
  std::shared_ptr<std::atomic<int>> gated = std::make_shared<std::atomic<int>>(0);
  FunctionSet functions;
};

// A clock that stands still until it is moved.
class TestClock {
 public:
  Time now() const { return Time(std::chrono::milliseconds(*millis_)); }
  void Advance(std::chrono::milliseconds by) const { *millis_ += by.count(); }
  std::function<Time()> function() const {
    return [clock = *this] { return clock.now(); };
  }

 private:
  // 2027-01-01T09:00:00Z
  std::shared_ptr<std::atomic<int64_t>> millis_ =
      std::make_shared<std::atomic<int64_t>>(1'798'794'000'000);
};

// Happens once, on any thread. Copies are the same event.
class Latch {
 public:
  void Open() const { state_->source.request_stop(); }
  bool is_open() const { return state_->source.stop_requested(); }
  // Throws after 30 seconds.
  void Wait() const;

 private:
  struct State {
    std::stop_source source;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// Opens the latch at the script's first log line.
std::function<void(const Event&)> OpenOnLog(const Latch& latch);

// By its continuation if it has one, or else by its id.
Checkpoint CheckpointOf(const Outcome& outcome);
std::vector<Decision> ApproveAll(const Outcome& outcome);
// As in "succeeded denied".
std::string Statuses(const Outcome& outcome);
// Each line ends in a line feed.
std::string LogText(const Outcome& outcome);

testing::AssertionResult Completes(const Outcome& outcome, const std::string& json);
testing::AssertionResult Fails(const Outcome& outcome, const std::string& code,
                               const std::string& part = "");
testing::AssertionResult Throws(const std::function<void()>& action, const std::string& code,
                                const std::string& part = "");
testing::AssertionResult Contains(const std::string& text, const std::string& part);

// A script and its result, or with `code` its failure, a part of the message and its line.
struct Case {
  std::string source;
  std::string expected;
  std::string code{};
  int line = 0;
};
// Runs each with Tools.
void CheckCases(const std::vector<Case>& cases, const RunOptions& options = {});

}  // namespace test
}  // namespace runsdk
