#include "server/apps/test_relay.h"

#include <algorithm>
#include <thread>

#include "base/os/completion.h"
#include "server/addresses.h"

namespace runsdk::server {
namespace {

constexpr char kRelayedTests[] = "app tests";
// Another server takes over a request whose server has not renewed it for this long.
constexpr std::chrono::seconds kRelayLease(10);

// The record expires, since its sender may die before it has read the result.
bool PutRelayedTest(const Space<RelayedTest>& tests, const RelayedTest& test,
                    const std::string& if_version) {
  ItemChange change = tests.OwnedBy(test.owner.ToOwner()).Put(test.request.key, test, if_version);
  change.ttl_ms = 60'000;
  return tests.Apply({std::move(change)});
}

}  // namespace

std::optional<TestResult> RelayTestRequest(Runtime& runtime, const User& owner,
                                           const TestRequest& request,
                                           const std::stop_token& stop) {
  if (!UrlOfRunningServer(runtime)) return std::nullopt;
  const Space<RelayedTest> tests(runtime, kRelayedTests);
  PutRelayedTest(tests, {.owner = owner, .request = request}, "");
  for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    const std::optional<Record<RelayedTest>> record = tests.Find(request.key);
    if (!record) break;
    // The address of a server that has crashed stays for up to a minute.
    if (!record->data.result && UrlOfRunningServer(runtime)) continue;
    if (tests.Apply({tests.Remove(request.key, record->version)})) return record->data.result;
  }
  tests.Apply({tests.Remove(request.key)});
  return TestResult{.is_unfinished = true};
}

TestRelay::TestRelay(Runtime& runtime, AppHost& host)
    : tests_(runtime, kRelayedTests), host_(host) {}

void TestRelay::Poll() {
  const std::vector<Record<RelayedTest>> records = tests_.Load();
  std::erase_if(started_, [&](const auto& one) {
    return std::ranges::count(records, one.first, &Record<RelayedTest>::key) == 0;
  });
  for (const Record<RelayedTest>& record : records) {
    if (!record.data.result) Advance(record);
  }
}

void TestRelay::Advance(const Record<RelayedTest>& record) {
  RelayedTest test = record.data;
  const auto age = WallTime() - test.taken_at.value_or(Time());
  test.taken_at = WallTime();
  if (const auto started = started_.find(record.key); started != started_.end()) {
    if (started->second.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      test.result = started->second.get();
    if (!test.result && age < kRelayLease / 2) return;
    if (PutRelayedTest(tests_, test, record.version) && test.result) started_.erase(started);
    return;
  }
  if (age < kRelayLease || !PutRelayedTest(tests_, test, record.version)) return;
  started_[record.key] = internal::FutureOf<TestResult>(
      [&](const auto& done) { SendTestRequest(host_, test.request, done); });
}

}  // namespace runsdk::server
