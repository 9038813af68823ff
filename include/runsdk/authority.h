#pragma once

// Grants and revocations: the records in a store that widen or narrow what runs may do. See
// docs/approvals.md.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/reflect.h"
#include "runsdk/request.h"
#include "runsdk/value.h"

namespace runsdk {

// An approval given in advance for future calls. A person creates one through Decision::grant.
struct RUNSDK_EXPORT Grant {
  std::string id{};
  // The grant covers only calls with this application, scope, principal and function.
  std::string application{};
  std::string scope{};
  std::string principal{};
  std::string function{};
  // The run that the grant is limited to. Empty if it covers every run of the principal.
  std::string run_id{};
  // Conditions on the arguments of the calls that it covers. See GrantTerms::args.
  Value args{};
  int64_t max_calls = 0;
  int64_t used_calls = 0;
  std::optional<Time> expires_at{};
  // The request whose approval created the grant, and the people who approved it.
  std::string request_id{};
  std::vector<std::string> by{};
  Time created_at{};

  Value ToValue() const;
};
RUNSDK_STRUCT(Grant, id, application, scope, principal, function, run_id, args, max_calls,
              used_calls, expires_at, request_id, by, created_at)

struct GrantQuery {
  std::optional<std::string> scope{};
  std::optional<std::string> principal{};
};

// Says who is withdrawing a grant or a revocation. The name goes into the receipt.
struct Withdrawal {
  std::string by{};
  // If set, a grant or revocation that does not belong to this scope is refused with WRONG_SCOPE.
  std::optional<std::string> scope{};
};

// A kill switch. It denies every call that matches all of the `principal`, `scope` and `function`
// that are set.
struct RUNSDK_EXPORT Revocation {
  std::optional<std::string> principal{};
  std::optional<std::string> scope{};
  // A function's name, a namespace, or a pattern with `*`.
  std::optional<std::string> function{};
  // Denies every call. Set it instead of the three fields above.
  bool everything = false;
  std::string by{};
  // Recorded in the receipt. Scripts do not see it.
  std::string reason{};
  // The store sets `id` and `created_at`.
  std::string id{};
  Time created_at{};
  // Revokes `function` even if it matches no function of the runtime or of any stored run.
  bool force = false;
  // How many unfinished runs the revocation matches. Runtime::Revoke sets it in its result, for a
  // revocation that names a principal or a scope.
  std::optional<int64_t> runs{};

  Value ToValue() const;
};
// `force` and `runs` are not stored.
RUNSDK_STRUCT(Revocation, principal, scope, function, everything, by, reason, id, created_at)

}  // namespace runsdk
