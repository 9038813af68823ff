// bank_worker STORE BANK: starts transfers and drives those that are due, until it is killed.

#include <sys/prctl.h>

#include <csignal>
#include <iostream>

#include "crashes/bank.h"

namespace {

// Revokes kv.set, or else lifts the revocations that are in force.
void ToggleRevocation(runsdk::Runtime& runtime) {
  const std::vector<runsdk::Revocation> revocations = runtime.Revocations().get();
  if (revocations.empty()) runtime.Revoke({.function = "kv.set"}).get();
  for (const runsdk::Revocation& revocation : revocations) runtime.Restore(revocation.id).get();
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  using namespace runsdk;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  test::Bank bank(argv[2]);
  Runtime runtime(bank.Options(argv[1]));
  runtime.Work({.on_request = [&](const Request& request) { test::Bank::Decide(runtime, request); },
                .on_outcome =
                    [&](const Outcome& outcome) {
                      bank.Query("INSERT OR IGNORE INTO told VALUES (?)", {outcome.run_id});
                    },
                .concurrency = 4,
                .poll_ms = 50});
  for (int started = 0; started < 10'000; ++started) {
    try {
      const int64_t order = bank.Query("INSERT INTO orders DEFAULT VALUES RETURNING id");
      test::Bank::Transfer(runtime, order).get();
      std::cout << "working\n" << std::flush;
      if (order % 3 == 0) ToggleRevocation(runtime);
    } catch (const Error& error) {
      // Another process may have lifted the same revocation.
      if (error.code() == code::kUnknownRevocation) continue;
      if (error.code() != code::kStoreFailed) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
