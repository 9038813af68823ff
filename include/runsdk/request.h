#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "runsdk/export.h"
#include "runsdk/reflect.h"
#include "runsdk/value.h"

namespace runsdk {

enum class RequestKind : uint8_t {
  // May this call run, with exactly these arguments?
  kApproval,
  // The function needs someone to log in.
  kAuth,
  // The function needs an answer.
  kQuestion,
  // The function was started, and nobody knows whether its effect happened.
  kUnknownOutcome,
};
RUNSDK_ENUM(RequestKind, "approval", "auth", "question", "unknown_outcome")

enum class Action : uint8_t { kApprove, kDeny, kAuthenticated, kAnswer, kRetry, kSucceeded };
RUNSDK_ENUM(Action, "approve", "deny", "authenticated", "answer", "retry", "succeeded")

// What a person said to a request. The methods of Request make the ones that fit.
struct Decision {
  std::string request_id{};
  Action action = Action::kDeny;
  // Who decided. The application vouches for it.
  std::string by{};
  // The answer, or the result of a call that succeeded.
  Value value{};
  // The script sees the reason of a denial.
  std::string reason{};

  bool operator==(const Decision&) const = default;
};
RUNSDK_STRUCT(Decision, request_id, action, by, value, reason)

// A call that waits for a person.
struct RUNSDK_EXPORT Request {
  std::string id{};
  std::string run_id{};
  RequestKind kind = RequestKind::kApproval;
  std::string function{};
  // The list of arguments, as the function will get them.
  Value args{};
  // Why it asks, or the question.
  std::string reason{};
  // What the function added: {provider, url} for a login, anything for a question.
  Value details{};
  // The line of the script that made the call; 0 if unknown.
  int line = 0;
  std::string principal{};
  std::string scope{};
  Time created_at{};
  std::optional<Time> expires_at{};

  // For an approval.
  Decision Approve(std::string by) const;
  // For any request. The call fails with APPROVAL_DENIED.
  Decision Deny(std::string by, std::string why = "") const;
  // For a login. It carries no value: credentials stay with the application.
  Decision Authenticated(std::string by) const;
  // For a question.
  Decision Answer(std::string by, Value answer) const;
  // For an unknown outcome: call the function again, or take `result` as what it returned.
  Decision Retry(std::string by) const;
  Decision Succeeded(std::string by, Value result) const;

  // As in Outcome::ToValue.
  Value ToValue() const;
};
RUNSDK_STRUCT(Request, id, run_id, kind, function, args, reason, details, line, principal, scope,
              created_at, expires_at)

}  // namespace runsdk
