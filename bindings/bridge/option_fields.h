#pragma once

// The fields that Fields::ReadAll reads from a binding's object, for each struct that has no list
// in its own header. A field that needs more than a conversion, such as a function, is not listed:
// the code that reads the struct takes it by name.

#include "runsdk/runsdk.h"

namespace runsdk::bridge {

RUNSDK_STRUCT(RuntimeOptions, store, store_connections, migrate, modules, packages, packages_from,
              allow_eval, reviewer_timeout_ms, lease_ms, max_attempts, retention_ms,
              receipt_retention_ms, totals_retention_ms, application, pause_after_ms, grace_ms,
              continuation_ttl_ms, max_threads)
RUNSDK_STRUCT(PoolOptions, memory_bytes, standby_tasks, max_running, max_queued, max_parked,
              max_parked_bytes, park_ms, tasks_per_zygote, worker_path, hardened,
              unsafe_allow_no_seccomp)
RUNSDK_STRUCT(FunctionOptions, description, effect, idempotent, repeatable, labels, version, group,
              synchronous, parameters, timeout_ms, unknown_keys, secret, batch_size)
RUNSDK_STRUCT(HostFunction, anonymous_parameters, parameters_schema, result_schema)
RUNSDK_STRUCT(RunOptions, scope, allow, on_stop, input, globals, principal, roles, labels, preview,
              metadata, idempotency_key, time_zone, locale, session, on_repeat, check, retry_of)
RUNSDK_STRUCT(ResumeOptions, scope, allow, on_stop, require_functions)
RUNSDK_STRUCT(ScriptOptions, input_as_globals, reuse, fields, helpers, globals, quick)
RUNSDK_STRUCT(WorkOptions, concurrency, handler_timeout_ms, poll_ms)
RUNSDK_STRUCT(Selection, allow, in_session)
RUNSDK_STRUCT(CheckOptions, allow, globals, session, scope, principal)
RUNSDK_STRUCT(SessionLimits, scripts, bytes, cpu_ms, idle_ms, total_bytes)
RUNSDK_STRUCT(SessionOwner, scope, principal)
RUNSDK_STRUCT(SessionQuery, name, scope, principal, limit, after)
RUNSDK_STRUCT(SearchOptions, limit, max_chars)
RUNSDK_STRUCT(Checkpoint, run_id, continuation)
RUNSDK_STRUCT(Access, scope)
RUNSDK_STRUCT(WatchOptions, scope, after, follow)
RUNSDK_STRUCT(PendingQuery, scope, ids, limit, after)
RUNSDK_STRUCT(RunQuery, run_id, application, scope, principal, idempotency_key, state, function,
              text, newest_first, limit, after)
RUNSDK_STRUCT(ForkOptions, scope, pause)
RUNSDK_STRUCT(PruneOptions, older_than_ms, application, scope, principal, receipts_older_than_ms,
              totals_older_than_ms)
RUNSDK_STRUCT(Erasure, scope, principal, run_id, by, label, run_ids)
RUNSDK_STRUCT(CloseOptions, drain_ms)
RUNSDK_STRUCT(GrantQuery, scope, principal)
RUNSDK_STRUCT(Withdrawal, by, scope)
RUNSDK_STRUCT(ReceiptQuery, run_id, after, limit)
RUNSDK_STRUCT(AuditOptions, store, file, key, head)
RUNSDK_STRUCT(SuggestOptions, min_approvals)
RUNSDK_STRUCT(PolicyCall, function, arguments, effect, principal, roles, scope, labels)
RUNSDK_STRUCT(Verdict, reason, expires_in_ms, summary, human_only)
RUNSDK_STRUCT(McpOptions, required, wait_ms)
RUNSDK_STRUCT(Token, value, login_url)

// The list in Revocation's header is its stored form, which has fields that a caller must not set.
struct RevokeOptions : Revocation {};
RUNSDK_STRUCT(RevokeOptions, principal, scope, function, everything, force, by, reason)

// The owner that setSecret takes.
struct SecretOwner : Owner {};
RUNSDK_STRUCT(SecretOwner, scope, principal)

}  // namespace runsdk::bridge
