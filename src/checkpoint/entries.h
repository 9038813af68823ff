#pragma once

// What follows the header in a journal. This is a stored format: see docs/formats.md.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/model/records.h"

namespace runsdk::internal::entry {

// An attempt began. Whatever was running before has been left in doubt.
struct Attempt {
  static constexpr char kName[] = "attempt";
  Millis time = 0;
  std::string engine{};
  // After one that was lost, which may have told of events that the journal lacks.
  std::optional<int64_t> events_after{};
};
RUNSDK_STRUCT(Attempt, time, engine, events_after)

// A line of the turn in progress. Outcomes have it only if that turn ends, or fails the run.
struct Logged {
  static constexpr char kName[] = "logged";
  LogLine line{};
};
RUNSDK_STRUCT(Logged, line)

// One delivery, and all that the script did with it. In a run that can have secrets its logs
// are here, since only its calls tell what is secret.
struct Turn {
  static constexpr char kName[] = "turn";
  Delivery::Kind kind = Delivery::Kind::kStart;
  Millis time = 0;
  uint32_t call = 0;
  std::vector<LogLine> logs{};
  TurnReport report{};
};
RUNSDK_STRUCT(Turn, kind, time, call, logs, report)

// In the next three, `args` are the checked arguments, or undefined if the call has those already.
// `names` are those of the function's parameters.

struct Asked {
  static constexpr char kName[] = "asked";
  uint32_t call = 0;
  std::string id{};
  RequestKind kind = RequestKind::kApproval;
  Value args{};
  std::vector<std::string> names{};
  Effect effect = Effect::kWrite;
  Judgment terms{};
  std::string policy{};
  Value details{};
  Millis time = 0;
  // The arguments of the last decision did not fit, so the call is as it was before that.
  bool drops_edit = false;
  Version version{};
  // By the function that asked.
  Value kept{};
  // As in Assessment, if there are any.
  std::optional<Places> decimals{};
};
RUNSDK_STRUCT(Asked, call, id, kind, args, names, effect, terms, policy, details, time, drops_edit,
              version, kept, decimals)

// The function is about to start.
struct Intent {
  static constexpr char kName[] = "intent";
  uint32_t call = 0;
  Value args{};
  Effect effect = Effect::kWrite;
  std::optional<std::vector<Charge>> charges{};
  // Set if it uses up a part of a grant or a plan, which then stands for its later tries too.
  std::optional<Authority> authority{};
  // The demands that it met.
  std::optional<std::vector<Approvers>> approvers{};
  Version version{};
  std::optional<bool> transactional{};
};
RUNSDK_STRUCT(Intent, call, args, effect, charges, authority, approvers, version, transactional)

struct Progressed {
  static constexpr char kName[] = "progressed";
  uint32_t call = 0;
  Progress progress{};
};
RUNSDK_STRUCT(Progressed, call, progress)

// A preview records a call in place of making it.
struct Step {
  static constexpr char kName[] = "step";
  uint32_t call = 0;
  Value args{};
  std::vector<std::string> names{};
  Effect effect = Effect::kWrite;
  Judgment terms{};
  std::string policy{};
  std::vector<Charge> charges{};
  Version version{};
};
RUNSDK_STRUCT(Step, call, args, names, effect, terms, policy, charges, version)

// The preview is over, and its plan waits for approval. The script will start anew.
struct Planned {
  static constexpr char kName[] = "planned";
  std::string id{};
  // Why the script did not get to its end, if it did not.
  std::string shortfall{};
  Millis time = 0;
};
RUNSDK_STRUCT(Planned, id, shortfall, time)

// The store did not agree to the last intent of a call, which so has taken nothing.
struct Refused {
  static constexpr char kName[] = "refused";
  uint32_t call = 0;
};
RUNSDK_STRUCT(Refused, call)

struct Decided {
  static constexpr char kName[] = "decided";
  uint32_t call = 0;
  Decision decision{};
  Millis time = 0;
  // As in TimedDecision.
  std::string grant{};
};
RUNSDK_STRUCT(Decided, call, decision, time, grant)

// An intent came to no result. If the function had `started`, its effect is in doubt.
struct Stopped {
  static constexpr char kName[] = "stopped";
  uint32_t call = 0;
  bool started = true;
};
RUNSDK_STRUCT(Stopped, call, started)

// A call has its value or its error, to be delivered.
struct Finished {
  static constexpr char kName[] = "finished";
  uint32_t call = 0;
  CallStatus status = CallStatus::kSucceeded;
  Millis time = 0;
  Value value{};
  std::optional<Failure> error{};
  // The run gets them with the delivery.
  std::optional<std::vector<std::string>> labels{};
  std::optional<Notes> notes{};
};
RUNSDK_STRUCT(Finished, call, status, time, value, error, labels, notes)

// A function has returned, and its change is in the transaction of this entry. The call finishes
// so, unless the store refuses. Then the same transaction has an Uncommitted in place of the
// change.
struct Committed {
  static constexpr char kName[] = "committed";
  Finished result{};
};
RUNSDK_STRUCT(Committed, result)

struct Uncommitted {
  static constexpr char kName[] = "uncommitted";
  uint32_t call = 0;
};
RUNSDK_STRUCT(Uncommitted, call)

// The script has ended, and the runtime makes a call of its own, with the notes as they stand.
struct Concluding {
  static constexpr char kName[] = "concluding";
  Conclusion conclusion{};
};
RUNSDK_STRUCT(Concluding, conclusion)

// A call ended with nothing to deliver.
struct Dropped {
  static constexpr char kName[] = "dropped";
  uint32_t call = 0;
  CallStatus status = CallStatus::kWithdrawn;
};
RUNSDK_STRUCT(Dropped, call, status)

struct Paused {
  static constexpr char kName[] = "paused";
  Millis time = 0;
};
RUNSDK_STRUCT(Paused, time)

// From here on this is the journal of another run, in which nothing is approved.
struct Forked {
  static constexpr char kName[] = "forked";
  std::string run_id{};
  std::string from{};
  Millis time = 0;
  // It replaces the header's seed from the next turn on.
  std::optional<std::string> seed{};
};
RUNSDK_STRUCT(Forked, run_id, from, time, seed)

// The attempt failed, but the run can be resumed.
struct Interrupted {
  static constexpr char kName[] = "interrupted";
  Failure error{};
};
RUNSDK_STRUCT(Interrupted, error)

// The run has failed for good, and starts nothing more. Functions may still be running. The logs
// and the CPU time are those of a turn that never ended.
struct Failed {
  static constexpr char kName[] = "failed";
  Failure error{};
  std::vector<LogLine> logs{};
  int64_t cpu_us = 0;
};
RUNSDK_STRUCT(Failed, error, logs, cpu_us)

// The last entry.
struct Ended {
  static constexpr char kName[] = "ended";
  Millis time = 0;
};
RUNSDK_STRUCT(Ended, time)

using Any = std::variant<Attempt, Logged, Turn, Asked, Intent, Progressed, Step, Planned, Refused,
                         Decided, Stopped, Finished, Committed, Uncommitted, Concluding, Dropped,
                         Paused, Forked, Interrupted, Failed, Ended>;

}  // namespace runsdk::internal::entry
