#pragma once

// A runtime with a store, a clock that stands still, and the functions of a shop.

#include <mutex>

#include "support/harness.h"

namespace runsdk::test {

// refund(order, amount) is a write that gives its amount. look(order) is a read. charge(card) has
// the secrets card.number and result.token.
class Shop : public testing::Test {
 protected:
  RuntimeOptions Options(const std::string& policy = "") {
    RuntimeOptions options{.store = path, .keys = StoreKeys(), .clock = clock.function()};
    if (!policy.empty()) options.policy = Policy::Parse(policy);
    options.functions.Add("refund", {.parameters = {"order", "amount"}},
                          [this](const std::string&, double amount) {
                            const std::scoped_lock lock(mutex_);
                            refunds_.push_back(amount);
                            return amount;
                          });
    options.functions.Add("look", {.effect = Effect::kRead, .parameters = {"order"}},
                          [](const std::string& order) { return order; });
    options.functions.Add("charge",
                          {.parameters = {"card"}, .secret = {"card.number", "result.token"}},
                          [](const Value&) { return Value::Object({{"token", "tok_hush"}}); });
    return options;
  }

  void Use(const std::string& policy) { runtime.SetPolicy(Policy::Parse(policy)); }

  // `code(promise)` gives the script the value or else the error's code.
  static std::string WithCode(const std::string& source) {
    return "const code = (p) => p.catch((e) => e.code); " + source;
  }
  Outcome Run(const std::string& source, RunOptions options = {.principal = "ann"}) {
    return runtime.Run(WithCode(source), std::move(options)).get();
  }
  Outcome Resume(const Outcome& paused, std::vector<Decision> decisions = {}) {
    return runtime.Resume(CheckpointOf(paused), std::move(decisions)).get();
  }

  // The amounts so far, sorted, as JSON.
  std::string Refunds() {
    const std::scoped_lock lock(mutex_);
    std::ranges::sort(refunds_);
    return std::string(Value(refunds_).text());
  }

  // As in "verdict:allow effect:succeeded".
  std::string Trail(const std::string& run_id = "") {
    std::string text;
    for (const Value& receipt : runtime.Receipts({.run_id = run_id}).get())
      text += (text.empty() ? "" : " ") + receipt["kind"].As<std::string>() + ":" +
              receipt["result"].As<std::string>();
    return text;
  }

 private:
  std::mutex mutex_;
  std::vector<double> refunds_;

 protected:
  static constexpr char kAskForRefunds[] = R"(
default = "allow"
[[rule]]
name = "refunds"
verdict = "ask"
function = "refund"
)";

  Scratch scratch;
  std::string path = NewStore(scratch);
  TestClock clock;
  Runtime runtime{Options()};
};

}  // namespace runsdk::test
