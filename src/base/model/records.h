#pragma once

// What the rooms hand each other. Those with RUNSDK_STRUCT are also stored, in the journal.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/model/judgment.h"
#include "base/model/secrets.h"
#include "runsdk/call.h"
#include "runsdk/limits.h"
#include "runsdk/options.h"
#include "runsdk/outcome.h"
#include "runsdk/reflect.h"
#include "runsdk/request.h"
#include "runsdk/rule.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// Since the Unix epoch.
using Millis = int64_t;

inline Time ToTime(Millis millis) { return Time(std::chrono::milliseconds(millis)); }
inline Millis ToMillis(Time time) { return time.time_since_epoch().count(); }

// The function through which a script loads modules. No application can name one of its own so.
inline constexpr char kImportFunction[] = "import";

// Stands for the plan of a preview where the index of a call would.
inline constexpr uint32_t kPlanCall = UINT32_MAX;

// What a task is to do with its source.
enum class Purpose : uint8_t {
  kRun,
  // Run none of it, and give [the prepared source, the modules that it imports] as the result.
  kCompile,
  // Take one start after another.
  kShare,
};
RUNSDK_ENUM(Purpose, "run", "compile", "share")

// A function that concludes a run: its place in the header, and the start of the keys of its notes.
struct Conclusion {
  uint32_t function = 0;
  std::string notes{};
};
RUNSDK_STRUCT(Conclusion, function, notes)

// `undefined` stands for one that is removed.
using Notes = std::map<std::string, Value>;

// All that is fixed when a run starts: the first entry of its journal.
struct Header {
  int format = 2;
  std::string run_id{};
  std::string application{};
  std::string scope{};
  std::string principal{};
  std::vector<std::string> roles{};
  Value metadata{};
  std::string source{};
  std::string source_hash{};
  Value input{};
  Value globals{};
  // 48 bytes in hexadecimal, from which all of the script's randomness comes.
  std::string seed{};
  Millis started_at = 0;
  std::string time_zone{};
  std::string locale{};
  ResolvedLimits limits{};
  std::vector<std::string> functions{};
  // The places in `functions` of those that give no promise.
  std::vector<uint32_t> synchronous{};
  // The names that the runtime offered for import.
  std::vector<std::string> modules{};
  bool allow_eval = false;
  // The guest profile, under the name that it has in a journal.
  std::string dialect = "standard";
  // Of the functions that have any, by name.
  std::map<std::string, SecretPlaces> secrets{};
  bool preview = false;
  std::optional<std::vector<std::string>> labels{};
  // The places in `functions` of those that are a standard fetch.
  std::optional<std::vector<uint32_t>> fetches{};
  std::optional<std::vector<Conclusion>> conclusions{};
  // The application set `wall_ms`.
  std::optional<bool> sets_wall_ms{};

  // The rest is not stored.
  Purpose purpose = Purpose::kRun;
  // What compiling gave. It saves the task the parsing, and changes nothing else.
  Value prepared{};
  // For a task that is shared, and so can ask for no module.
  Value module_sources{};
};
RUNSDK_STRUCT(Header, format, run_id, application, scope, principal, roles, metadata, source,
              source_hash, input, globals, seed, started_at, time_zone, locale, limits, functions,
              synchronous, modules, allow_eval, dialect, secrets, preview, labels, fetches,
              conclusions, sets_wall_ms)

// Whether `wall_ms` bounds the whole of an attempt. Format 1 did not record who set that limit.
inline bool HasWallLimit(const Header& header) {
  return header.format == 1 ? header.limits.wall_ms != kDefaultLimits.wall_ms
                            : header.sets_wall_ms.value_or(false);
}

// Who makes a call, and of what.
struct Caller {
  std::string application{};
  std::string run_id{};
  std::string scope{};
  std::string principal{};
  std::string function{};
  // The names that the function has, or has had, besides that one.
  std::vector<std::string> other_names{};
};

inline Caller CallerOf(const Header& header, const std::string& function = "") {
  return {.application = header.application,
          .run_id = header.run_id,
          .scope = header.scope,
          .principal = header.principal,
          .function = function};
}

// What starts a turn.
struct Delivery {
  enum class Kind : uint8_t { kStart, kResult, kTimer };

  Kind kind = Kind::kStart;
  // The script's clock during the turn.
  Millis time = 0;
  // For a result: the call, and its value or its error. The value of a start is [input, globals].
  uint32_t call = 0;
  Value value{};
  std::optional<Failure> error{};
  // If not empty, it replaces the header's seed from this turn on.
  std::string seed{};
};
RUNSDK_ENUM(Delivery::Kind, "start", "result", "timer")

struct ScriptCall {
  // An index into the header's names.
  uint32_t function = 0;
  Value args{};
  int line = 0;
};
RUNSDK_STRUCT(ScriptCall, function, args, line)

// An exception that the script did not catch.
struct Thrown {
  Failure error{};
  // If it is the error of a call, which. The host then takes code and message from its own record.
  std::optional<uint32_t> call{};
};
RUNSDK_STRUCT(Thrown, error, call)

// What the script did in one turn, but for its logs.
struct TurnReport {
  std::vector<ScriptCall> calls{};
  // The script stands still in the last of these, and can be given nothing but its result.
  bool blocked = false;
  // The script's result was settled in this turn, to `value`.
  bool settled = false;
  Value value{};
  std::optional<Thrown> thrown{};
  // With the result settled: a rejection that is still unhandled.
  std::optional<Thrown> unhandled{};
  // When the next timer is due.
  std::optional<Millis> wake_at{};
  // The CPU time that it took, in microseconds.
  int64_t cpu_us = 0;
  // How much longer its arguments would be with their shared parts copied and their holes filled.
  int64_t expansion_bytes = 0;
  // The calls whose results it no longer wants. Those that are reads may be cut short.
  std::optional<std::vector<uint32_t>> given_up{};
};
RUNSDK_STRUCT(TurnReport, calls, blocked, settled, value, thrown, unhandled, wake_at, cpu_us,
              expansion_bytes, given_up)

// A task died, or was stopped.
struct TaskLoss {
  Failure failure{};
  // Used since its last turn, if that is still known.
  int64_t cpu_us = 0;
  // It was dead before it read anything of this attempt.
  bool unread = false;
};

// What a function asked for when it paused from inside.
struct Question {
  RequestKind kind = RequestKind::kQuestion;
  std::string reason{};
  Value details{};
};

struct Answered {
  Question question{};
  Value answer{};
};

Request WithoutSecrets(Request request, const Places& secrets);

// A request, and what became of it.
struct RequestStanding {
  Request request{};
  // The index of its call, or kPlanCall.
  uint32_t call = 0;
  Effect effect = Effect::kWrite;
  Places secrets{};
  // As in Assessment.
  Places decimals{};
  // Its run has not acted on a decision, nor withdrawn it.
  bool open = true;
  // Every one so far, in order.
  std::vector<Decision> decisions{};

  // It takes no more decisions.
  bool settled() const;
  void Add(const Decision& decision);
  // The request without its secrets. Only this form may leave the runtime.
  Request Shown() const { return WithoutSecrets(request, secrets); }
};

struct TimedDecision {
  Decision decision{};
  // When it was recorded, which orders it among timers.
  Millis time = 0;
  // The grant that made it, in the name of one who gave that.
  std::string grant{};
};
RUNSDK_STRUCT(TimedDecision, decision, time, grant)

// What a receipt says, before it has its place in the chain. See docs/audit.md.
struct Receipt {
  enum class Kind : uint8_t { kVerdict, kDecision, kEffect, kGrant, kRevocation, kFork };

  Kind kind = Kind::kVerdict;
  Millis time = 0;
  std::string result{};
  std::string run_id{};
  std::optional<uint32_t> call{};
  std::string function{};
  std::string policy{};
  // An object of what is private, which the store keeps sealed.
  Value details{};
};
RUNSDK_ENUM(Receipt::Kind, "verdict", "decision", "effect", "grant", "revocation", "fork")

// How one invocation of a function ended.
struct Invoked {
  enum class Kind : uint8_t {
    kReturned,
    kThrew,
    kSuspended,
    kOutcomeUnknown,
    // It did its work, but `error` says why its result cannot cross.
    kUndeliverable,
    // It was stopped before the function began.
    kNotStarted,
    // It did nothing, and threw FunctionReplaced.
    kReplaced,
    // It is past its time, and may still be running.
    kTimedOut,
    // It never began, since it waited too long for its group or for a thread.
    kGaveUpWaiting,
  };

  Kind kind = Kind::kNotStarted;
  Value value{};
  Failure error{};
  Question question{};
  // With a question: what the function kept.
  Value kept{};
  // Those that it added.
  std::vector<std::string> labels{};
  // With a value.
  Notes notes{};
  std::optional<ItemChange> change{};
};

// Proof that a call may run with these arguments. Only the gate can make one.
class AuthorizedCall {
 public:
  uint32_t index() const { return index_; }
  const Value& args() const { return args_; }
  const Authority& authority() const { return authority_; }

 private:
  friend class Gate;
  AuthorizedCall(uint32_t index, Value args, Authority authority)
      : index_(index), args_(std::move(args)), authority_(std::move(authority)) {}

  uint32_t index_;
  Value args_;
  Authority authority_;
};

std::string NewRunId();

// It derives from the raw arguments, so a run that is resumed twice and goes two ways has two.
std::string IdempotencyKey(const Header& header, uint32_t index, const ScriptCall& call);

// Of a function's arguments or result, as the header has them. Empty if it has no secrets.
const SecretPlaces& SecretsOf(const Header& header, const std::string& function);

// What the script sees of an exception from the application's code.
Failure FailureForScript(const std::exception_ptr& exception, std::string_view function);

}  // namespace runsdk::internal
