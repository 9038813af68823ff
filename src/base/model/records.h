#pragma once

// The records that the parts of the core pass to each other. The structs with RUNSDK_STRUCT are
// also stored in the journal.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/model/function_names.h"
#include "base/model/judgment.h"
#include "base/model/secrets.h"
#include "base/model/session_records.h"
#include "runsdk/call.h"
#include "runsdk/limits.h"
#include "runsdk/options.h"
#include "runsdk/outcome.h"
#include "runsdk/reflect.h"
#include "runsdk/request.h"
#include "runsdk/rule.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// Milliseconds: a duration, or a time since the Unix epoch.
using Millis = int64_t;

inline Time ToTime(Millis millis) { return Time(std::chrono::milliseconds(millis)); }
inline Millis ToMillis(Time time) { return time.time_since_epoch().count(); }

// The function through which a script loads modules. An application cannot use this name.
inline constexpr char kImportFunction[] = "import";

// Used in place of a call's index to refer to the plan of a preview.
inline constexpr uint32_t kPlanCall = UINT32_MAX;

// What a task is to do with its source.
enum class Purpose : uint8_t {
  kRun,
  // Run none of it, and return [the prepared source, the modules that it imports, the fields that
  // it uses].
  kCompile,
  // Run it on one input after another, for a compiled script. Each turn has a list of inputs.
  kShare,
  // Run none of it, and report every variable of the session that it follows.
  kDescribe,
};
RUNSDK_ENUM(Purpose, "run", "compile", "share", "describe")

// A function that the runtime calls once the script has ended, such as `files.apply`: its index in
// Header::functions, and the key prefix of the notes that it receives.
struct Conclusion {
  uint32_t function = 0;
  std::string notes{};
};
RUNSDK_STRUCT(Conclusion, function, notes)

// A run's notes (see Call::Note), or changes to them, in which `undefined` removes a note.
using Notes = std::map<std::string, Value>;

// The options of a compiled script that change what its source means. See ScriptOptions.
struct FormulaTerms {
  std::optional<std::vector<std::string>> fields{};
  std::optional<std::string> helpers{};
  bool input_as_globals = false;
};
RUNSDK_STRUCT(FormulaTerms, fields, helpers, input_as_globals)

// A call of an earlier try, whose result a retry gets in place of making the call again.
struct EarlierCall {
  CallOfRun id{};
  std::string function{};
  // The CallDigest of the arguments as the script wrote them.
  std::string digest{};
  // The call is a write that took effect.
  bool writes = false;
  Value value{};
  std::optional<Failure> error{};
  std::vector<std::string> labels{};
  Notes notes{};
};
RUNSDK_STRUCT(EarlierCall, id, function, digest, writes, value, error, labels, notes)

// What a run with RunOptions::retry_of knows of the earlier tries.
struct EarlierTries {
  std::vector<EarlierCall> calls{};
  // The sorted digests of the writes that were tried and had no effect, and may be made again.
  std::vector<std::string> undone{};
  // The script's clock in each turn, up to the turn that made the last write.
  std::vector<Millis> times{};
  // See entry::Secrets.
  std::vector<std::string> secrets{};
  // When the retry started. While the script's clock is before this time, it shows one of `times`.
  Millis retried_at = 0;
};
RUNSDK_STRUCT(EarlierTries, calls, undone, times, secrets, retried_at)

// Everything that is fixed when a run starts. It is the first line of the run's journal.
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
  FunctionNames functions{};
  // The indexes in `functions` of the functions that return a value instead of a promise.
  std::vector<uint32_t> synchronous{};
  // The names of the runtime's `modules`.
  std::vector<std::string> modules{};
  bool allow_eval = false;
  // The guest profile, under the name that it has in a journal.
  std::string dialect = "standard";
  // The secret paths of each function that has any, by function name.
  std::map<std::string, SecretPlaces> secrets{};
  bool preview = false;
  std::optional<std::vector<std::string>> labels{};
  // The indexes in `functions` of the functions that scripts call like the standard `fetch`.
  std::optional<std::vector<uint32_t>> fetches{};
  std::optional<std::vector<Conclusion>> conclusions{};
  // The application set `wall_ms`.
  std::optional<bool> sets_wall_ms{};
  std::optional<SessionPlace> session{};
  // The script is to be checked before it starts.
  std::optional<bool> check{};
  // The indexes of the functions with `returns_json_text`, and of those with `returns_content`.
  std::optional<std::vector<uint32_t>> json_texts{};
  std::optional<std::vector<uint32_t>> contents{};
  // The script has Node's built-ins. A script that started without them must replay without them,
  // since it may have tested for them.
  std::optional<bool> node_built_ins{};
  // The npm packages that the runtime offered.
  std::optional<std::vector<std::string>> packages{};
  std::optional<FormulaTerms> formula{};
  std::optional<EarlierTries> earlier{};

  // The remaining fields are not stored.
  Purpose purpose = Purpose::kRun;
  // The result of compiling the source. It saves the task the parsing, and changes nothing else.
  Value prepared{};
  // The modules' sources, for a shared task, which cannot call the host to load them.
  Value module_sources{};
};
RUNSDK_STRUCT(Header, format, run_id, application, scope, principal, roles, metadata, source,
              source_hash, input, globals, seed, started_at, time_zone, locale, limits, functions,
              synchronous, modules, allow_eval, dialect, secrets, preview, labels, fetches,
              conclusions, sets_wall_ms, session, check, json_texts, contents, node_built_ins,
              packages, formula, earlier)

// Whether `wall_ms` bounds the whole of an attempt. Format 1 did not record who set that limit.
inline bool HasWallLimit(const Header& header) {
  return header.format == 1 ? header.limits.wall_ms != kDefaultLimits.wall_ms
                            : header.sets_wall_ms.value_or(false);
}

// Identifies who makes a call, and of which function.
struct Caller {
  std::string application{};
  std::string run_id{};
  std::string scope{};
  std::string principal{};
  std::string function{};
  // The function's other names, current or former.
  std::vector<std::string> other_names{};
};

inline Caller CallerOf(const Header& header, const std::string& function = "") {
  return {.application = header.application,
          .run_id = header.run_id,
          .scope = header.scope,
          .principal = header.principal,
          .function = function};
}

// What the host sends to a task to start a turn: the run's start, a call's result or a timer. The
// turn lasts until the script has to wait again.
struct Delivery {
  enum class Kind : uint8_t { kStart, kResult, kTimer };

  Kind kind = Kind::kStart;
  // The script's clock during the turn.
  Millis time = 0;
  // For a result: the call, and its value or its error. The value of a start is [input, globals],
  // or in a shared task [the list of inputs, the text of the globals].
  uint32_t call = 0;
  Value value{};
  std::optional<Failure> error{};
  // See entry::Finished::more.
  std::optional<bool> more{};
  // The batch is of a write, which stays unfinished unless the script reads on.
  bool writes = false;
  // If not empty, it replaces the header's seed from this turn on.
  std::string seed{};
};
RUNSDK_ENUM(Delivery::Kind, "start", "result", "timer")

struct ScriptCall {
  // An index into Header::functions.
  uint32_t function = 0;
  Value args{};
  int line = 0;
  // Set if the script wants the next items of an iterator: the call that started the iterator. The
  // ledger takes `function` and `args` from that call.
  std::optional<uint32_t> continues{};
  // With `continues`: the script wants the iterator closed instead.
  std::optional<bool> closes{};
};
RUNSDK_STRUCT(ScriptCall, function, args, line, continues, closes)

// An exception that the script did not catch.
struct Thrown {
  Failure error{};
  // If the exception is a call's error, that call's index. The host then takes the code and the
  // message from its own record.
  std::optional<uint32_t> call{};
};
RUNSDK_STRUCT(Thrown, error, call)

// How one input of a shared task ended.
struct InputResult {
  Value value{};
  // Not null if the input failed.
  std::shared_ptr<const Failure> error{};
  // How many lines the input logged.
  size_t logs = 0;
};

// What the script did in one turn, except for its logs.
struct TurnReport {
  std::vector<ScriptCall> calls{};
  // The script is blocked in the last of `calls`, and can be given nothing but that call's result.
  bool blocked = false;
  // The script returned in this turn, with `value`.
  bool settled = false;
  Value value{};
  std::optional<Thrown> thrown{};
  // Once the script has returned: a promise rejection that is still unhandled.
  std::optional<Thrown> unhandled{};
  // When the next timer is due.
  std::optional<Millis> wake_at{};
  // The turn's CPU time, in microseconds.
  int64_t cpu_us = 0;
  // How much longer the calls' arguments would be with shared parts copied and array holes filled.
  int64_t expansion_bytes = 0;
  // The calls that the script has aborted. Reads among them may be cancelled.
  std::optional<std::vector<uint32_t>> given_up{};
  // In a session, set in each turn that may be the script's last.
  std::optional<VariableChanges> variables{};
  // In a shared task: the results of the turn's inputs, up to the first input that needs more than
  // a computation. It is not stored.
  std::vector<InputResult> inputs{};
};
RUNSDK_STRUCT(TurnReport, calls, blocked, settled, value, thrown, unhandled, wake_at, cpu_us,
              expansion_bytes, given_up, variables)

// A task died, or was stopped.
struct TaskLoss {
  Failure failure{};
  // The CPU time used since the task's last turn, if it is still known.
  int64_t cpu_us = 0;
  // The task died before it read anything from this attempt.
  bool unread = false;
  // The task was killed to free its memory, which is no fault of its script.
  bool evicted = false;
};

// Identifies one start of a call's function.
struct TryOfCall {
  uint32_t call = 0;
  // How many intents the call had by then.
  int intents = 0;
};
RUNSDK_STRUCT(TryOfCall, call, intents)

// What a function asked for through Call::Ask or Call::RequireAuth.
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

// A request and its current state.
struct RequestStanding {
  Request request{};
  // The index of the request's call, or kPlanCall.
  uint32_t call = 0;
  Effect effect = Effect::kWrite;
  Places secrets{};
  // See Assessment::decimals.
  Places decimals{};
  // The run has neither acted on a final decision nor withdrawn the request.
  bool open = true;
  // All the decisions so far, in order.
  std::vector<Decision> decisions{};

  // Whether the decisions so far are final, so that the request accepts no more.
  bool settled() const;
  void Add(const Decision& decision);
  // Returns the request with its secrets redacted. Only this form may leave the runtime.
  Request Shown() const { return WithoutSecrets(request, secrets); }
};

// What a list of runs shows of a run, which the store keeps beside the journal. See RunSummary.
struct RunOutline {
  std::string principal{};
  std::string title{};
  std::vector<std::string> functions{};
  std::vector<std::string> labels{};
  std::string error_code{};
};
RUNSDK_STRUCT(RunOutline, principal, title, functions, labels, error_code)

struct TimedDecision {
  Decision decision{};
  // When the decision was recorded, which orders it relative to timers.
  Millis time = 0;
  // If a grant made this decision, on behalf of one of its approvers: the grant's id.
  std::string grant{};
};
RUNSDK_STRUCT(TimedDecision, decision, time, grant)

// The content of a receipt, before it is numbered, chained and signed. See docs/audit.md.
struct Receipt {
  enum class Kind : uint8_t {
    kVerdict,
    kDecision,
    kEffect,
    kGrant,
    kRevocation,
    kFork,
    kErasure,
    kKey
  };

  Kind kind = Kind::kVerdict;
  Millis time = 0;
  std::string result{};
  std::string run_id{};
  std::optional<uint32_t> call{};
  std::string function{};
  std::string policy{};
  // An object of the private fields, which the store keeps sealed.
  Value details{};
  // For an erasure or a change of key: an object of further members to sign. Such a receipt is
  // signed in its own transaction, so this field is never stored by itself.
  Value published{};
};
RUNSDK_ENUM(Receipt::Kind, "verdict", "decision", "effect", "grant", "revocation", "fork",
            "erasure", "key")
RUNSDK_STRUCT(Receipt, kind, time, result, run_id, call, function, policy, details)

// How one invocation of a function ended.
struct Invoked {
  enum class Kind : uint8_t {
    kReturned,
    kThrew,
    kSuspended,
    kOutcomeUnknown,
    // The function did its work, but `error` says why its result cannot be passed to the script.
    kUndeliverable,
    // The call was stopped before the function began.
    kNotStarted,
    // The function did nothing, and threw FunctionReplaced.
    kReplaced,
    // The function exceeded its timeout, and may still be running.
    kTimedOut,
    // The function never began, since it waited too long for its group or for a thread.
    kGaveUpWaiting,
  };

  Kind kind = Kind::kNotStarted;
  Value value{};
  Failure error{};
  Question question{};
  // With a question: the state that the function passed to Call::Keep.
  Value kept{};
  // The labels that the function added with Call::AddLabel.
  std::vector<std::string> labels{};
  // With a value: what the function passed to Call::Note and Call::Commit.
  Notes notes{};
  std::vector<ItemChange> changes{};
  // See entry::Finished::more.
  std::optional<bool> more{};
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

// The key depends on the call's unchecked arguments. So if a run is resumed twice and the two
// copies make different calls, those calls get different keys.
std::string IdempotencyKey(const Header& header, uint32_t index, const ScriptCall& call);

// Returns the secret paths in a function's arguments and result. Empty if it has none.
const SecretPlaces& SecretsOf(const Header& header, const std::string& function);

// Converts an exception from the application's code into the error that the script sees.
Failure FailureForScript(const std::exception_ptr& exception, std::string_view function);

}  // namespace runsdk::internal
