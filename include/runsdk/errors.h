#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "runsdk/export.h"

namespace runsdk {

// The stable error codes. docs/errors.md says when each occurs.
namespace code {

// Codes that a run fails with, besides those of errors that the script did not catch.
inline constexpr char kSyntaxError[] = "SYNTAX_ERROR";
inline constexpr char kScriptError[] = "SCRIPT_ERROR";
inline constexpr char kTypeError[] = "TYPE_ERROR";
inline constexpr char kAlreadyDone[] = "ALREADY_DONE";
inline constexpr char kSessionLost[] = "SESSION_LOST";
inline constexpr char kStalled[] = "STALLED";
inline constexpr char kCpuLimit[] = "CPU_LIMIT";
inline constexpr char kTimeLimit[] = "TIME_LIMIT";
inline constexpr char kMemoryLimit[] = "MEMORY_LIMIT";
inline constexpr char kSizeLimit[] = "SIZE_LIMIT";
inline constexpr char kCallLimit[] = "CALL_LIMIT";
inline constexpr char kNotSerializable[] = "NOT_SERIALIZABLE";
inline constexpr char kCancelled[] = "CANCELLED";
inline constexpr char kCannotPause[] = "CANNOT_PAUSE";
inline constexpr char kOverloaded[] = "OVERLOADED";
inline constexpr char kReplayDiverged[] = "REPLAY_DIVERGED";
inline constexpr char kWorkerLost[] = "WORKER_LOST";
inline constexpr char kStoreFailed[] = "STORE_FAILED";
inline constexpr char kLeaseLost[] = "LEASE_LOST";
inline constexpr char kRuntimeClosed[] = "RUNTIME_CLOSED";
inline constexpr char kInterrupted[] = "INTERRUPTED";
inline constexpr char kSetAside[] = "SET_ASIDE";
inline constexpr char kRunOutdated[] = "RUN_OUTDATED";

// Codes of errors that a script can catch.
inline constexpr char kInvalidArguments[] = "INVALID_ARGUMENTS";
inline constexpr char kPolicyDenied[] = "POLICY_DENIED";
inline constexpr char kApprovalDenied[] = "APPROVAL_DENIED";
inline constexpr char kApprovalExpired[] = "APPROVAL_EXPIRED";
inline constexpr char kCallTimeout[] = "CALL_TIMEOUT";
inline constexpr char kHostError[] = "HOST_ERROR";
inline constexpr char kFunctionMissing[] = "FUNCTION_MISSING";
inline constexpr char kIteratorLost[] = "ITERATOR_LOST";
inline constexpr char kIteratorChanged[] = "ITERATOR_CHANGED";
inline constexpr char kModuleNotFound[] = "MODULE_NOT_FOUND";
inline constexpr char kToolError[] = "TOOL_ERROR";
inline constexpr char kMcpError[] = "MCP_ERROR";
inline constexpr char kMcpTimeout[] = "MCP_TIMEOUT";
inline constexpr char kMcpUnavailable[] = "MCP_UNAVAILABLE";
inline constexpr char kFetchFailed[] = "FETCH_FAILED";
inline constexpr char kFetchTimeout[] = "FETCH_TIMEOUT";
inline constexpr char kHttpError[] = "HTTP_ERROR";
inline constexpr char kAddressDenied[] = "ADDRESS_DENIED";
inline constexpr char kResponseTooLarge[] = "RESPONSE_TOO_LARGE";
inline constexpr char kNotFound[] = "NOT_FOUND";
inline constexpr char kPathDenied[] = "PATH_DENIED";
inline constexpr char kNotText[] = "NOT_TEXT";
inline constexpr char kFileError[] = "FILE_ERROR";
inline constexpr char kFileChanged[] = "FILE_CHANGED";
inline constexpr char kQuotaExceeded[] = "QUOTA_EXCEEDED";
inline constexpr char kKvConflict[] = "KV_CONFLICT";
inline constexpr char kSqlError[] = "SQL_ERROR";
inline constexpr char kSqlLimit[] = "SQL_LIMIT";
inline constexpr char kNoStore[] = "NO_STORE";

// Codes that the application receives as an `Error`.
inline constexpr char kInvalidOption[] = "INVALID_OPTION";
inline constexpr char kInvalidValue[] = "INVALID_VALUE";
inline constexpr char kInvalidContinuation[] = "INVALID_CONTINUATION";
inline constexpr char kContinuationExpired[] = "CONTINUATION_EXPIRED";
inline constexpr char kUnknownKey[] = "UNKNOWN_KEY";
inline constexpr char kUnknownRun[] = "UNKNOWN_RUN";
inline constexpr char kUnknownRequest[] = "UNKNOWN_REQUEST";
inline constexpr char kUnknownSession[] = "UNKNOWN_SESSION";
inline constexpr char kInvalidDecision[] = "INVALID_DECISION";
inline constexpr char kStaleDecision[] = "STALE_DECISION";
inline constexpr char kNotAnApprover[] = "NOT_AN_APPROVER";
inline constexpr char kInvalidPolicy[] = "INVALID_POLICY";
inline constexpr char kUnknownGrant[] = "UNKNOWN_GRANT";
inline constexpr char kUnknownRevocation[] = "UNKNOWN_REVOCATION";
inline constexpr char kProverFailed[] = "PROVER_FAILED";
inline constexpr char kWrongScope[] = "WRONG_SCOPE";
inline constexpr char kWrongApplication[] = "WRONG_APPLICATION";
inline constexpr char kRunBusy[] = "RUN_BUSY";
inline constexpr char kCannotFork[] = "CANNOT_FORK";
inline constexpr char kInvalidStore[] = "INVALID_STORE";
inline constexpr char kUnsupportedFormat[] = "UNSUPPORTED_FORMAT";
inline constexpr char kSandboxUnavailable[] = "SANDBOX_UNAVAILABLE";
inline constexpr char kWouldDeadlock[] = "WOULD_DEADLOCK";
inline constexpr char kInvalidConfig[] = "INVALID_CONFIG";
inline constexpr char kLoginFailed[] = "LOGIN_FAILED";

}  // namespace code

// Reports misuse by the application, or a fault in its environment, such as an unusable store. A
// script that fails does not cause an Error: it produces a failed Outcome.
class RUNSDK_EXPORT Error : public std::runtime_error {
 public:
  Error(std::string code, const std::string& message)
      : std::runtime_error(message), code_(std::move(code)) {}

  const std::string& code() const noexcept { return code_; }

 private:
  std::string code_;
};

// Throw this from a host function to pass an error's code and message to the script. Any other
// exception reaches the script as HOST_ERROR without its text, since that often holds secrets.
class RUNSDK_EXPORT ScriptError : public Error {
 public:
  using Error::Error;
};

// Throw this from a host function that cannot tell whether its effect happened, for example after a
// timeout. An idempotent function is then tried again. For any other write, a person is asked.
class RUNSDK_EXPORT OutcomeUnknown : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throw this from a host function that has done nothing because it finds that Runtime::Replace has
// replaced it. The call is then checked and judged again, for the new function.
class RUNSDK_EXPORT FunctionReplaced : public std::exception {
 public:
  const char* what() const noexcept override { return "the function was replaced"; }
};

// Throw this from a host function that has done nothing because it waited too long for a resource
// of its own. The call is then checked, judged and made again, with a fresh timeout.
class RUNSDK_EXPORT NotStarted : public std::exception {
 public:
  const char* what() const noexcept override { return "the function did not start"; }
};

// Reports that a host function did its work, but returned a value that cannot be passed to the
// script. After a write this fails the run, so that the script cannot catch it and write again.
class RUNSDK_EXPORT UndeliverableResult : public Error {
 public:
  using Error::Error;
};

// Holds either a value or an exception.
template <class T>
class Result {  // NOLINT(bugprone-exception-escape): it moves as T does.
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(std::exception_ptr error) : error_(std::move(error)) {}

  // Calls `produce`, and captures what it returns or throws.
  template <class Produce>
  static Result Of(Produce&& produce) {
    try {
      return Result(T(std::forward<Produce>(produce)()));
    } catch (...) {
      return Result(std::current_exception());
    }
  }

  bool ok() const noexcept { return value_.has_value(); }
  std::exception_ptr error() const noexcept { return error_; }

  // Returns the value, or rethrows the exception.
  T& value() {
    if (!value_) std::rethrow_exception(error_);
    return *value_;
  }

 private:
  std::optional<T> value_;
  std::exception_ptr error_;
};

// Receives the result of an asynchronous operation. It is called exactly once.
template <class T>
using Callback = std::function<void(Result<T>)>;

}  // namespace runsdk
