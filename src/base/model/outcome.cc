#include "runsdk/outcome.h"

#include <utility>

namespace runsdk {

Decision Request::Approve(std::string by, std::vector<std::string> with_roles) const {
  return {.request_id = id,
          .action = Action::kApprove,
          .by = std::move(by),
          .roles = std::move(with_roles)};
}

Decision Request::Deny(std::string by, std::string why) const {
  return {.request_id = id, .action = Action::kDeny, .by = std::move(by), .reason = std::move(why)};
}

Decision Request::Authenticated(std::string by) const {
  return {.request_id = id, .action = Action::kAuthenticated, .by = std::move(by)};
}

Decision Request::Answer(std::string by, Value answer) const {
  return {
      .request_id = id, .action = Action::kAnswer, .by = std::move(by), .value = std::move(answer)};
}

Decision Request::Retry(std::string by) const {
  return {.request_id = id, .action = Action::kRetry, .by = std::move(by)};
}

Decision Request::Succeeded(std::string by, Value result) const {
  return {.request_id = id,
          .action = Action::kSucceeded,
          .by = std::move(by),
          .value = std::move(result)};
}

}  // namespace runsdk
