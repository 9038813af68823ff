// What sessions and the checker cost, from C++. Each script's text is new, and each result is
// checked. docs/performance.md explains the rows.

#include <runsdk/runsdk.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "support/scratch.h"

namespace runsdk {
namespace {

using Clock = std::chrono::steady_clock;

struct Line {
  std::string sku;
  int quantity = 0;
};
RUNSDK_STRUCT(Line, sku, quantity)

struct Order {
  std::string id;
  std::string customer;
  double total = 0;
  std::vector<Line> lines;
};
RUNSDK_STRUCT(Order, id, customer, total, lines)

// The times of one row. Each is taken after a rest, in which the pool replaces its tasks and the
// CPU's caches go cold.
class Times {
 public:
  void Take(const std::function<void()>& work, int rest_ms = 10) {
    std::this_thread::sleep_for(std::chrono::milliseconds(rest_ms));
    const Clock::time_point start = Clock::now();
    work();
    millis_.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  double Median() {
    std::ranges::sort(millis_);
    return millis_.at(millis_.size() / 2);
  }

 private:
  std::vector<double> millis_;
};

void Expect(Runtime& runtime, const std::string& source, const RunOptions& options, int result) {
  const Outcome outcome = runtime.Run(source, options).get();
  if (!outcome.completed() || outcome.value != result)
    throw std::runtime_error("a wrong outcome: " + std::string(outcome.ToValue().text()));
}

std::string Declaring(int n) {
  const std::string name = "v" + std::to_string(n);
  return "const " + name + " = " + std::to_string(n) + ";\nreturn " + name + " + 1;";
}

// Without a rest, runs in new tasks must wait for their forks, and so pay their whole cost.
void NextScripts(const std::string& store, int rest_ms) {
  static constexpr int kRounds = 30;
  Runtime runtime({.store = store});
  std::map<std::string, Times> rows;
  Times in_new_task;
  for (int n = 0; n < 10 * kRounds; ++n) {
    in_new_task.Take([&] { Expect(runtime, "return " + std::to_string(n) + " + 1;", {}, n + 1); },
                     rest_ms);
  }
  const RunOptions options{.session = "bench"};
  for (int n = 200; n < 200 + kRounds; ++n) {
    for (const int place : {2, 200}) {
      for (const bool declares : {false, true}) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        for (int i = 1; i < place; ++i) Expect(runtime, Declaring(i), options, i + 1);
        const std::string source =
            declares ? Declaring(n) : "return v1 + " + std::to_string(n) + ";";
        rows["script " + std::to_string(place) + ", which " + (declares ? "declares" : "reads") +
             " a variable"]
            .Take([&] { Expect(runtime, source, options, n + 1); }, rest_ms);
        runtime.RemoveSession("bench").get();
      }
    }
  }
  const std::string setting =
      (store.empty() ? "no store, " : "SQLite, ") + std::to_string(rest_ms) + " ms of rest";
  const double base = in_new_task.Median();
  std::printf("| a trivial run in a new task | %s | %.2f | |\n", setting.c_str(), base);
  for (auto& [name, times] : rows) {
    std::printf("| %s | %s | %.2f | %.2f |\n", name.c_str(), setting.c_str(), times.Median(),
                times.Median() / base);
  }
}

// A preview leaves the session as it was and keeps no task, so each one replays the same scripts.
void BringBack(const std::string& store) {
  Runtime runtime({.store = store});
  runtime.Add("next", {.effect = Effect::kRead}, [](int n) { return n + 1; });
  for (int i = 0; i < 50; ++i) {
    const std::string name = "v" + std::to_string(i);
    Expect(runtime, "const " + name + " = await next(" + std::to_string(i) + ");\n" + name,
           {.session = "bench"}, i + 1);
  }
  Times times;
  for (int n = 0; n < 30; ++n) {
    times.Take([&] {
      Expect(runtime, "return v49 + " + std::to_string(n), {.preview = true, .session = "bench"},
             50 + n);
    });
  }
  std::printf("| bringing back a session of 50 scripts with a call each | SQLite | %.1f | |\n",
              times.Median());
}

void Checks() {
  Runtime runtime;
  for (int i = 0; i < 100; ++i) {
    runtime.Add("shop.find" + std::to_string(i), {.parameters = {"customer", "line"}},
                [](const std::string&, const Line&) { return std::vector<Order>(); });
  }
  const auto check = [&](int n) {
    const std::string source = "const orders = await shop.find" + std::to_string(n) +
                               R"js(('ann', { sku: 'a', quantity: 1 });
      const large = orders.filter((order) => order.total > 100);
      const skus = new Set(large.flatMap((order) => order.lines.map((line) => line.sku)));
      for (const sku of skus) await shop.find0('bob', { sku, quantity: 2 });
      return large.map((order) => `${order.custmer} owes ${order.total.toFixed(2)}`);)js";
    const CheckReport report = runtime.Check(source).get();
    if (report.problems.size() != 1 || report.problems[0].line != 5)
      throw std::runtime_error("a wrong report: " + std::string(report.ToValue().text()));
  };
  Times first;
  first.Take([&] { check(0); });
  Times warm;
  for (int n = 1; n < 100; ++n) {
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
    warm.Take([&] { check(n); });
  }
  std::printf("| the first check of a runtime | | %.0f | |\n", first.Median());
  std::printf("| a check of five statements against 100 functions | | %.1f | |\n", warm.Median());
}

}  // namespace
}  // namespace runsdk

int main() try {
  const runsdk::test::Scratch scratch;
  std::puts("| what is measured | setting | median ms | ratio to a new task |\n|---|---|---|---|");
  runsdk::NextScripts("", 0);
  runsdk::NextScripts("", 10);
  runsdk::NextScripts(scratch / "next.db", 0);
  runsdk::BringBack(scratch / "back.db");
  runsdk::Checks();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
