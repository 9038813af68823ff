// How often a store waits for PostgreSQL to answer. On a real network, these counts set its speed.

#include "store/interleaver.h"
#include "store/transaction.h"
#include "support/delay_proxy.h"
#include "support/harness.h"

namespace runsdk::test {
namespace {

class PostgresRoundTrips : public testing::Test {
 protected:
  // Enough for the start and end of a run, and for the heartbeats that fall within one count.
  static constexpr int64_t kOtherTrips = 40;

  PostgresRoundTrips() {
    runtime.Add(Kv());
    runtime.Add("next", [](int64_t n) { return n + 1; });
    runtime.Add("gate", {.approval = kAlways}, [](int64_t n) { return n; });
  }

  int64_t Count(const std::function<void()>& action) {
    // Reading receipts signs those that earlier work left waiting.
    runtime.Receipts({.limit = 1}).get();
    // Signing takes three round trips in each tenth of a second, however few the writes are. This
    // lock puts it off, so that the count does not depend on the machine's speed.
    runtime.PublicKey().get();
    Interleaver chain(database);
    chain.Number("SELECT count(pg_advisory_lock(" +
                 std::to_string(internal::LockNumber(internal::LockKind::kChain, "")) + "))");
    const int64_t before = proxy.round_trips();
    action();
    return proxy.round_trips() - before;
  }

  // Connecting, preparing statements and background work only add round trips, so the lowest of a
  // few counts is the nearest to the cost of the action itself.
  static int64_t Fewest(const std::function<int64_t()>& count) {
    return std::min({count(), count(), count()});
  }

  // `write` is a statement that makes one durable write, and adds 1 to `n`.
  void ExpectAtMostFourForEach(const std::string& write) {
    static constexpr int64_t kWrites = 200;
    const auto run = [&] {
      const std::string source = "let n = 0; while (n < input) { " + write + " } return n";
      EXPECT_TRUE(Completes(runtime.Run(source, {.input = kWrites}).get(), "200"));
    };
    const int64_t trips = Fewest([&] { return Count(run); });
    EXPECT_GE(trips, kWrites);
    EXPECT_LE(trips, 4 * kWrites + kOtherTrips);
  }

  std::vector<Decision> OpenRequests(size_t count) {
    const Outcome outcome =
        runtime
            .Run("await Promise.all(Array.from({ length: input }, (_, n) => gate(n)))",
                 // Calls are judged `concurrent_calls` at a time, and each such batch is one read.
                 {.input = count, .limits = {.concurrent_calls = 500}})
            .get();
    EXPECT_EQ(outcome.requests.size(), count);
    return ApproveAll(outcome);
  }

  int64_t TripsToOpen(size_t requests) {
    return Fewest([&] { return Count([&] { OpenRequests(requests); }); });
  }

  int64_t TripsToDecide(size_t runs, size_t requests_of_each) {
    return Fewest([&] {
      std::vector<Decision> decisions;
      for (size_t i = 0; i < runs; ++i)
        std::ranges::move(OpenRequests(requests_of_each), std::back_inserter(decisions));
      const int64_t trips = Count([&] { runtime.Decide(decisions).get(); });
      EXPECT_EQ(runtime.CountPending().get().requests, 0);
      return trips;
    });
  }

  std::string database = SharedPostgres().NewDatabase();
  DelayProxy proxy{database};
  Runtime runtime{{.store = proxy.url(), .keys = {TestKey()}}};
};

TEST_F(PostgresRoundTrips, ADurableWriteTakesAtMostFour) {
  ExpectAtMostFourForEach("n = await next(n)");
}

TEST_F(PostgresRoundTrips, AWriteThatChargesASharedBudgetTakesAtMostFour) {
  runtime.SetPolicy(Policy::Parse(R"(
    default = "allow"
    [[budget]]
    name = "shared"
    function = "next"
    limit = 600
    per = "scope"
  )"));
  ExpectAtMostFourForEach("n = await next(n)");
  // The three runs have spent the budget between them.
  EXPECT_EQ(Statuses(runtime.Run("await next(0)").get()), "denied");
}

TEST_F(PostgresRoundTrips, SettingAKeyTakesAtMostFour) {
  ExpectAtMostFourForEach("await kv.set('key ' + n, ++n)");
  EXPECT_TRUE(Completes(runtime.Run("return kv.get('key 199')").get(), "200"));
}

TEST_F(PostgresRoundTrips, CompareAndSetTakesAtMostFour) {
  ExpectAtMostFourForEach("await kv.compareAndSet(crypto.randomUUID(), undefined, ++n)");
}

// Both counts include the fixed cost, so the margin is for background work alone.
constexpr int64_t kBackgroundTrips = 10;

TEST_F(PostgresRoundTrips, OpeningManyRequestsTakesNoMoreThanOpeningFew) {
  const int64_t few = TripsToOpen(5);
  EXPECT_LE(TripsToOpen(500), few + kBackgroundTrips);
}

TEST_F(PostgresRoundTrips, DecidingManyRequestsTakesNoMoreThanDecidingFew) {
  const int64_t few = TripsToDecide(1, 5);
  EXPECT_LE(TripsToDecide(1, 500), few + kBackgroundTrips);
  EXPECT_LE(TripsToDecide(50, 10), few + kBackgroundTrips);
}

}  // namespace
}  // namespace runsdk::test
