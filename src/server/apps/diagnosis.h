#pragma once

#include <functional>
#include <optional>
#include <string>

#include "server/apps/test_request.h"

namespace runsdk::server {

// The argument of `apps.logs`.
struct LogParams {
  std::string app;
  std::optional<bool> errors;
  std::optional<int64_t> version;
  std::optional<int64_t> limit;
};
RUNSDK_STRUCT(LogParams, app, errors, version, limit)

// Provides `apps.logs` and `apps.request`, with which an agent finds the faults of its app. This
// object must outlive the attempts that use the functions.
class AppDiagnosis {
 public:
  explicit AppDiagnosis(Runtime& runtime) : runtime_(runtime), apps_(runtime) {}

  // Call one of the next two methods before any run has the functions.

  // For a server, which runs the test requests in its own host.
  void UseHost(AppHost& host) { host_ = &host; }
  // For a command. A server on the store runs the test requests. Only while there is no server do
  // they run in the host that `stand_in` gives.
  void UseServerOr(std::function<AppHost&()> stand_in) { stand_in_ = std::move(stand_in); }

  void AddTo(FunctionSet& functions);

 private:
  Value ReadLog(Call& call, const LogParams& params);
  Value Test(Call& call, const TestParams& params);

  Runtime& runtime_;
  const StoredApps apps_;
  AppHost* host_ = nullptr;
  std::function<AppHost&()> stand_in_;
};

}  // namespace runsdk::server
