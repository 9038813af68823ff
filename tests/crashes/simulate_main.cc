// runsdk_simulate FIRST COUNT: plays the schedules with these seeds, on every core.

#include <algorithm>
#include <atomic>
#include <iostream>
#include <mutex>
#include <thread>
#include <vector>

#include "crashes/schedule.h"

int main(int argc, char** argv) try {
  using namespace runsdk::test::crashes;
  static constexpr uint64_t kAtOnce = 10'000;
  if (argc != 3) throw std::invalid_argument("usage: runsdk_simulate FIRST COUNT");
  std::atomic<uint64_t> next = std::stoull(argv[1]);
  const uint64_t end = next + std::stoull(argv[2]);
  std::atomic<bool> failed = false;
  std::mutex printing;
  const auto work = [&] {
    for (uint64_t first = 0; !failed && (first = next.fetch_add(kAtOnce)) < end;) {
      const uint64_t count = std::min(kAtOnce, end - first);
      Tally tally;
      const auto failure = Simulate(first, count, Bug::kNone, tally);
      const std::scoped_lock lock(printing);
      if (failure) failed = true;
      std::cout << failure.value_or("seeds " + std::to_string(first) + " to " +
                                    std::to_string(first + count - 1) +
                                    " hold: " + std::string(runsdk::Value(tally).text()))
                << '\n'
                << std::flush;
    }
  };
  std::vector<std::jthread> threads(std::max(std::thread::hardware_concurrency(), 1U));
  for (std::jthread& thread : threads) thread = std::jthread(work);
  threads.clear();
  return failed ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
