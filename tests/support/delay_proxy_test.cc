#include "support/delay_proxy.h"

#include "support/harness.h"

namespace runsdk::test {
namespace {

TEST(ProxyToPostgres, CarriesLargeValuesAndMakesAnOutage) {
  DelayProxy proxy(SharedPostgres().NewDatabase(), std::chrono::milliseconds(1));
  const RuntimeOptions options{.store = proxy.url(), .keys = {TestKey()}};
  const Value large = std::string(8 << 20, 'x');
  Runtime runtime(options);
  EXPECT_FALSE(runtime.SetSecret("large", large).get());
  const size_t connections = proxy.round_trips_by_connection().size();

  proxy.Cut();
  EXPECT_TRUE(Throws([&] { Runtime{options}; }, code::kInvalidStore, "refused"));
  proxy.Restore();
  EXPECT_TRUE(runtime.Secret("large").get() == large);
  // The runtime lost its connections, and had to connect again.
  EXPECT_GT(proxy.round_trips_by_connection().size(), connections);
}

}  // namespace
}  // namespace runsdk::test
