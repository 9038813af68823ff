// runsdk_simulate FIRST COUNT [STORE]: plays the schedules with these seeds, on every core. STORE
// is sqlite, postgres or pgbouncer.

#include <algorithm>
#include <atomic>
#include <iostream>
#include <mutex>
#include <thread>
#include <vector>

#include "crashes/schedule.h"
#include "support/postgres_server.h"

int main(int argc, char** argv) try {
  using namespace runsdk::test::crashes;
  const std::string kind = argc == 4 ? argv[3] : "sqlite";
  if (argc < 3 || argc > 4 || (kind != "sqlite" && kind != "postgres" && kind != "pgbouncer"))
    throw std::invalid_argument("usage: runsdk_simulate FIRST COUNT [sqlite|postgres|pgbouncer]");
  std::atomic<uint64_t> next = std::stoull(argv[1]);
  const uint64_t end = next + std::stoull(argv[2]);
  std::optional<runsdk::test::PostgresServer> server;
  if (kind != "sqlite") server.emplace();
  const uint64_t at_once = server ? 100 : 2000;
  std::atomic<bool> failed = false;
  std::mutex printing;
  const auto work = [&](const std::string& store) {
    for (uint64_t first = 0; !failed && (first = next.fetch_add(at_once)) < end;) {
      const uint64_t count = std::min(at_once, end - first);
      Tally tally;
      const auto failure = Simulate(store, first, count, Bug::kNone, tally);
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
  for (std::jthread& thread : threads) {
    std::string store = ":memory:";
    if (server) store = kind == "postgres" ? server->NewDatabase() : server->NewPooledDatabase();
    thread = std::jthread(work, store);
  }
  threads.clear();
  return failed ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
