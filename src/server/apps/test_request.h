#pragma once

// An HTTP request that an agent sends to its own app, to see what the server module does with it.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/apps/host.h"

namespace runsdk::server {

// The argument of `apps.request`.
struct TestParams {
  std::string app;
  std::string path;
  std::optional<std::string> method;
  std::optional<Headers> headers;
  Value body;
};
RUNSDK_STRUCT(TestParams, app, path, method, headers, body)

// A test request that has been checked.
struct TestRequest {
  // Throws INVALID_ARGUMENTS for a request that could not reach the app in earnest. `labels` are
  // those of the sender.
  static TestRequest Of(const App& app, const TestParams& params, const std::string& key,
                        const std::vector<std::string>& labels);

  std::string app_id{};
  // All test requests with this key share one run, in whichever process they are sent.
  std::string key{};
  std::string method{};
  std::string target{};
  Headers headers{};
  Bytes body{};
  std::vector<std::string> labels{};
};
RUNSDK_STRUCT(TestRequest, app_id, key, method, target, headers, body, labels)

struct TestResult {
  // The result of `apps.request`.
  Value shown{};
  // The labels of the data that `shown` may hold.
  std::vector<std::string> labels{};
  // The run was cut off, so the same request must be sent again.
  bool is_unfinished = false;
};
RUNSDK_STRUCT(TestResult, shown, labels, is_unfinished)

// Starts the run of a test request, and calls `done` once the run has ended or paused. `done` may
// be called on the runtime's loop. SendTestRequest blocks until the run has been started.
void SendTestRequest(AppHost& host, const TestRequest& request,
                     const std::function<void(TestResult)>& done);

}  // namespace runsdk::server
