#pragma once

#include <future>
#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "server/apps/test_request.h"

namespace runsdk::server {

// A test request that a command has left in the store for a server.
struct RelayedTest {
  User owner{};
  TestRequest request{};
  // A server renews this time while it has the request.
  std::optional<Time> taken_at{};
  std::optional<TestResult> result{};
};
RUNSDK_STRUCT(RelayedTest, owner, request, taken_at, result)

// Has a server on the store send the test request, so that the app runs under that server's policy
// and with its functions. Blocks. Returns nothing if no server is running. If the server stops
// answering, or `stop` is requested, the result is unfinished.
std::optional<TestResult> RelayTestRequest(Runtime& runtime, const User& owner,
                                           const TestRequest& request, const std::stop_token& stop);

// The server's side of RelayTestRequest.
class TestRelay {
 public:
  TestRelay(Runtime& runtime, AppHost& host);

  // Starts the test requests that wait, and stores the results of those that have ended. Call this
  // regularly, from one thread.
  void Poll();

 private:
  void Advance(const Record<RelayedTest>& record);

  const Space<RelayedTest> tests_;
  AppHost& host_;
  // By the key of the test request.
  std::map<std::string, std::shared_future<TestResult>> started_;
};

}  // namespace runsdk::server
