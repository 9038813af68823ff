#pragma once

// Types for sessions, in which each script sees the variables of the scripts before it. See
// docs/sessions.md.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/reflect.h"
#include "runsdk/request.h"
#include "runsdk/value.h"

namespace runsdk {

// What happens when a script makes the same write as an earlier script of its session that did not
// complete.
enum class OnRepeat : uint8_t {
  // The run fails with ALREADY_DONE, before the effect.
  kRefuse,
  // The call gives the result that it had before, and the function does not run.
  kReuse,
  // The function runs again.
  kRepeat,
};
RUNSDK_ENUM(OnRepeat, "refuse", "reuse", "repeat")

// A session's variables are brought back by replaying the scripts that made them, so these limits
// count those scripts. A session that passes a limit loses its variables, and keeps its labels and
// the writes that it remembers.
struct SessionLimits {
  int64_t scripts = 2'000;
  // The size of the scripts' journals, which hold every result that the scripts were given.
  int64_t bytes = int64_t{256} << 20;
  int64_t cpu_ms = 120'000;
  // How long the variables last without a new script.
  int64_t idle_ms = int64_t{7} * 24 * 3600 * 1000;
  // Without a store: the size of the journals of all sessions together. The sessions that have been
  // idle longest lose their variables first.
  int64_t total_bytes = int64_t{256} << 20;
};

// Describes a variable of a session, without its value.
struct Variable {
  std::string name{};
  // In TypeScript's notation, as read from a sample of the value.
  std::string type{};
  // The number of elements of an array, a Map or a Set, or of characters of a string.
  std::optional<int64_t> length{};
  // About how much data the value holds. Only Runtime::DescribeSession sets it.
  std::optional<int64_t> bytes{};
};
RUNSDK_STRUCT(Variable, name, type, length, bytes)

// What a run did to the variables of its session.
enum class SessionChange : uint8_t {
  // The run has not ended.
  kPending,
  // The script completed or threw, and the next script sees what it declared.
  kKept,
  // The variables are as they were before the run.
  kUnchanged,
  // The script's variables were not kept, because the session went on while the run was paused.
  kSuperseded,
  // The session passed a limit or could not be replayed, and the next script has no variables.
  kDropped,
};
RUNSDK_ENUM(SessionChange, "pending", "kept", "unchanged", "superseded", "dropped")

// The part of an Outcome that concerns its session.
struct SessionOutcome {
  std::string name{};
  // The script's number in the session, from 1. Stack traces of later scripts call it "script-N".
  int64_t script = 0;
  SessionChange change = SessionChange::kPending;
  // With kKept: the variables that the script declared or created.
  std::vector<Variable> variables{};
  // The session's variables had expired, so this script started with none.
  bool expired = false;
};
RUNSDK_STRUCT(SessionOutcome, name, script, change, variables, expired)

// A session's name counts only within its application, scope and principal.
struct SessionOwner {
  std::string scope{};
  std::string principal{};
};

// Selects a page of Runtime::Sessions. A filter that is not set matches every session.
struct SessionQuery {
  // With `name`, a scope or a principal that is not set is the empty one.
  std::optional<std::string> name{};
  std::optional<std::string> scope{};
  std::optional<std::string> principal{};
  // The page size. Unlimited if not set.
  std::optional<int64_t> limit{};
  // The id of the last session on the previous page.
  std::string after{};
};

struct RUNSDK_EXPORT SessionSummary {
  // Sessions are listed in the order of their ids, which have no other meaning.
  std::string id{};
  std::string name{};
  std::string scope{};
  std::string principal{};
  // How many scripts the session has started, and when it started the last of them.
  int64_t scripts = 0;
  Time used_at{};

  // Returns the JSON form that all languages share. See Outcome::ToValue.
  Value ToValue() const;
};

// A write that a session remembers, because the run that made it has not completed.
struct SessionWrite {
  enum class State : uint8_t { kDone, kUnknown, kWaiting };

  std::string run_id{};
  // The call's index in that run.
  uint32_t call = 0;
  std::string function{};
  State state = State::kDone;
  // The open request that settles the write, if there is one.
  std::optional<std::string> request_id{};
};
RUNSDK_ENUM(SessionWrite::State, "done", "unknown", "waiting")
RUNSDK_STRUCT(SessionWrite, run_id, call, function, state, request_id)

// See Runtime::DescribeSession. The first six fields are those of SessionSummary.
struct RUNSDK_EXPORT SessionInfo {
  std::string id{};
  std::string name{};
  std::string scope{};
  std::string principal{};
  int64_t scripts = 0;
  Time used_at{};
  // The last run whose variables were kept, or empty if the session has no variables.
  std::string last_run_id{};
  // What counts towards SessionLimits::bytes.
  int64_t bytes = 0;
  std::vector<std::string> labels{};
  std::vector<Variable> variables{};
  std::vector<SessionWrite> writes{};

  // Returns the JSON form that all languages share. See Outcome::ToValue.
  Value ToValue() const;
};

}  // namespace runsdk
