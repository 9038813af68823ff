#include "fleet/rows.h"

#include <unistd.h>

#include <algorithm>
#include <random>
#include <stdexcept>
#include <thread>

#include "fleet/cpu_time.h"
#include "support/processes.h"

namespace runsdk::bench {

Stores::Stores(Backend backend) : backend_(backend) {
  if (backend != Backend::kSqlite) server_.emplace();
}

RuntimeOptions Stores::New() {
  direct_ = server_ ? server_->NewDatabase() : scratch_ / std::to_string(++made_);
  if (backend_ == Backend::kDelayed) proxy_.emplace(direct_, std::chrono::milliseconds(1));
  return {.store = proxy_ ? proxy_->url() : direct_, .keys = {Key::Generate()}};
}

std::string Stores::Sql(const std::string& statements) const {
  return OutputOf({RUNSDK_PSQL, "--no-psqlrc", "--tuples-only", "-c", statements, direct_});
}

std::string OutputOf(const std::vector<std::string>& arguments) {
  const test::Exit exit = test::Execute({.arguments = arguments});
  Check(exit.status == 0, arguments[0] + ": " + exit.err);
  return exit.out;
}

void Check(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error("a wrong result of " + what);
}

void CheckReturns(const Outcome& outcome, const Value& expected, const std::string& what) {
  if (!outcome.completed() || outcome.value != expected)
    Check(false, what + ": " + outcome.ToModelText(500));
}

void WarmUpZygote(Runtime& runtime) {
  for (int i = 0; i < 45; ++i) CheckReturns(runtime.Run("1").get(), 1, "a warm-up run");
  test::WaitUntil([] {
    const double before = CpuSecondsBelow(getpid());
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return CpuSecondsBelow(getpid()) == before;
  });
}

double Millis(Clock::duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

double MillisOf(const std::function<void()>& step) {
  const auto start = Clock::now();
  step();
  return Millis(Clock::now() - start);
}

double Median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.at(samples.size() / 2);
}

std::string RandomText(size_t size) {
  std::mt19937 random(std::random_device{}());
  std::string text(size, ' ');
  for (char& letter : text) letter = static_cast<char>('a' + random() % 26);
  return text;
}

}  // namespace runsdk::bench
