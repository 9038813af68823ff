#pragma once

#include <any>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "runsdk/export.h"
#include "runsdk/function.h"
#include "runsdk/limits.h"
#include "runsdk/outcome.h"
#include "runsdk/policy.h"
#include "runsdk/rule.h"
#include "runsdk/session.h"
#include "runsdk/value.h"

namespace runsdk {

// A key that encrypts and authenticates continuations and stored runs. Whoever has the key can read
// them and forge decisions.
struct RUNSDK_EXPORT Key {
  std::array<std::byte, 32> bytes{};

  static Key Generate();
  // Reads 64 hexadecimal digits, and ignores white space around them. Throws INVALID_OPTION.
  static Key FromHex(std::string_view hex);
  std::string ToHex() const;
};

// The sandboxed processes of a runtime. A task is the process that runs one script, and the zygote
// is the process that tasks are forked from.
struct PoolOptions {
  // The memory of all tasks together. By default it is half of the container's limit, or of the
  // machine's memory. Runs wait for room in it. If running tasks outgrow it, the largest is killed,
  // and its run replays once its whole `Limits::memory_bytes` is free.
  std::optional<int64_t> memory_bytes{};
  // How many tasks are kept ready for new runs. With 0, no process starts before the first run.
  int standby_tasks = 2;
  // Runs beyond `max_running` wait in a queue, and runs beyond `max_queued` fail with OVERLOADED.
  // So that one scope cannot lock the others out, a scope that has less than its share may go past
  // each bound, up to twice its value.
  int max_running = 256;
  int max_queued = 10'000;
  // A paused run or a session keeps its task, and so goes on without a replay, within these bounds
  // on the number of such tasks, their total memory and the time that each is kept.
  int max_parked = 32;
  int64_t max_parked_bytes = int64_t{256} << 20;
  int64_t park_ms = 60'000;
  // A zygote is replaced after this many tasks, because all of its tasks share its address layout.
  int tasks_per_zygote = 10'000;
  // The path of the sandbox program, runsdk-worker. By default it is $RUNSDK_WORKER, or else the
  // program that was installed with the library.
  std::string worker_path{};
  // Runs scripts in V8's interpreter alone, and lets no task make memory executable. That takes
  // away the compilers, where many of V8's bugs are, and makes heavy computing several times
  // slower.
  bool hardened = false;
  // Chooses the globals and the module system that scripts get. The host only passes the name on to
  // the sandbox. Leave it as it is: the other profiles are private to the bindings.
  std::string guest_profile = "standard";
  // Runs scripts even where the kernel cannot filter system calls. A script that exploits a bug in
  // V8 can then do whatever the other layers of the sandbox do not prevent.
  bool unsafe_allow_no_seccomp = false;
};

// Gives the source of the module `name`, or nothing if there is no such module. The name has no "."
// or ".." step, and no leading slash. The loader runs on a pool thread like a host function that
// reads, but the policy is not asked.
using ModuleLoader = std::function<std::optional<std::string>(Call&, const std::string& name)>;

// What becomes of an attempt when its `stop` is requested.
enum class OnStop : uint8_t {
  // The run ends for good.
  kCancel,
  // Only the attempt ends, with INTERRUPTED, and the run can be resumed.
  kInterrupt,
};
RUNSDK_ENUM(OnStop, "cancel", "interrupt")

struct RuntimeOptions {
  FunctionSet functions{};
  // The modules that scripts may import: the source of each ES or CommonJS module, by its name.
  std::map<std::string, std::string> modules{};
  // Is called when a script imports a name that is not in `modules`.
  ModuleLoader load_module{};
  // The npm packages that scripts may import, with their subpaths. Each is looked for in the
  // folders runsdk_packages and node_modules, in `packages_from` and above it. The constructor
  // throws INVALID_OPTION for a package that is missing, or that needs what the sandbox lacks.
  std::vector<std::string> packages{};
  // By default, the working directory.
  std::string packages_from{};
  // Lets scripts use `eval` and `new Function`, inside the same sandbox and limits.
  bool allow_eval = false;
  // The path of a SQLite file, made if missing, a postgresql:// URL, or ":memory:" for a store that
  // lasts as long as the runtime. With a store, runs are resumed by their id.
  std::string store{};
  // The most connections that the runtime opens to PostgreSQL for reading and writing, at least 2.
  int store_connections = 8;
  // Whether the runtime may create the store or upgrade its schema. If false, a store that is
  // missing or out of date is an INVALID_STORE error.
  bool migrate = true;
  // The keys that encrypt what is stored, newest first. The first key encrypts, and all of them
  // decrypt. A runtime without a store needs keys to pause, which gives a continuation. A
  // PostgreSQL store needs keys too. A SQLite store without them uses a key file beside the
  // database.
  std::vector<Key> keys{};
  // Judges every call, together with the function's own `approval`.
  Policy policy{};
  // Is asked before a person is, about calls that the policy lets it review. If it takes longer
  // than `reviewer_timeout_ms`, the person is asked.
  Reviewer reviewer{};
  int64_t reviewer_timeout_ms = 5'000;
  Limits limits{};
  SessionLimits session_limits{};
  // How long other processes wait before they take over a stored run from a process that has
  // stopped renewing its lease.
  int64_t lease_ms = 15'000;
  // How many times workers resume a run that makes no progress before they set it aside.
  int64_t max_attempts = 5;
  // If set, workers remove the runs of this application that ended more than this long ago.
  std::optional<int64_t> retention_ms{};
  // If set, workers blank the details of older receipts, and remove the older totals that no budget
  // counts. These two options cover every application in the store.
  std::optional<int64_t> receipt_retention_ms{};
  std::optional<int64_t> totals_retention_ms{};
  // A runtime resumes only the runs of its own application.
  std::string application = "default";
  // A script that waits longer than this for a timer pauses.
  int64_t pause_after_ms = 5'000;
  // How long a running write is waited for after it was told to stop. After that time, its outcome
  // is unknown.
  int64_t grace_ms = 2'000;
  // How long a continuation stays valid, counted from its `wake_at` if it has one, or else from the
  // pause.
  int64_t continuation_ttl_ms = int64_t{30} * 24 * 3600 * 1000;
  // The most threads that run one scope's host functions at once. A scope that other scopes crowd
  // out gets a thread beyond the limit, so the total can reach twice this number. With 1, functions
  // run one at a time.
  int max_threads = 256;
  PoolOptions pool{};
  // Replaces the system clock, for tests: see ManualClock. It may be called from any thread.
  std::function<Time()> clock{};
  // If true, the runtime starts no thread for its loop, and the application must call
  // Runtime::Poll.
  bool external_loop = false;
};

struct RunOptions {
  // The script's `input`.
  Value input{};
  // An object whose members become globals of the script.
  Value globals{};
  // The user or agent that the script acts for, and the roles that the policy should see for them.
  std::string principal{};
  std::vector<std::string> roles{};
  // The labels that the run starts with. Give the labels of its input, and of any data that the
  // model has read before it wrote the script.
  std::vector<std::string> labels{};
  // The tenant that the run belongs to. A resume must name the same scope.
  std::string scope{};
  // Data that is stored with the run. Host functions and Runtime::Describe can read it.
  Value metadata{};
  // Any object for the host functions of this attempt. It is never stored, so give it again when
  // you resume.
  std::any context{};
  // Functions that this attempt has in addition to the runtime's. Give them again when you resume.
  FunctionSet functions{};
  // If set, the script has only the functions that match: "orders.list", "orders.*" or "*".
  std::optional<std::vector<std::string>> allow{};
  Limits limits{};
  // Makes it safe to repeat a request. If this application and scope already have a run with this
  // key, no second run starts, and the outcome of the first is returned. A first run that is still
  // running is waited for, and one that was cut off is resumed. Both must have the same principal.
  // This option needs a store.
  std::string idempotency_key{};
  // Asks once for a whole plan. The script first runs with real reads, while its writes are only
  // recorded, and the run pauses with one request that lists those writes. After an approval the
  // script runs again from its start, and the listed calls need no further approval.
  bool preview = false;
  // The name of the session that the run belongs to, or empty. The script sees the variables of the
  // session's earlier scripts, and waits until none of them is running.
  std::string session{};
  // In a session: what to do about a write that an earlier script made before it failed or paused.
  OnRepeat on_repeat = OnRepeat::kRefuse;
  // In a session: if the session remembers no write, the script's first write fails the run with
  // INVALID_OPTION. A CodeTool sets this when a model asks to reuse results that may be forgotten.
  bool expects_repeats = false;
  // In a session: drops the variables as the script starts, as Runtime::ResetSession does.
  bool reset_session = false;
  // Checks the script first, as Runtime::Check does. A problem fails the run with TYPE_ERROR,
  // before any call. It is off by default, except in a CodeTool.
  std::optional<bool> check{};
  // The script's IANA time zone and BCP 47 locale. The machine's own settings are never used.
  std::string time_zone = "UTC";
  std::string locale = "en-US";
  // Gets each event of the attempt. It is called on the runtime's loop, so it must not block. An
  // exception from it is ignored.
  std::function<void(const Event&)> on_event{};
  // A stop request ends the attempt in the way that `on_stop` says.
  std::stop_token stop{};
  OnStop on_stop = OnStop::kCancel;
  // The id of an ended run of the same scope and principal, which this run tries again. A write
  // that took effect in that run is not repeated, and gives the result that it gave then. It needs
  // a store. See docs/guarantees.md.
  std::string retry_of{};
};

// The options of an attempt that resumes a run. Each means what it does in RunOptions. The other
// options of the run were fixed when it started.
struct ResumeOptions {
  std::string scope{};
  std::any context{};
  FunctionSet functions{};
  std::optional<std::vector<std::string>> allow{};
  std::function<void(const Event&)> on_event{};
  std::stop_token stop{};
  OnStop on_stop = OnStop::kCancel;
  // Says what happens if the script calls a function that the run started with and this attempt
  // lacks. If true, the attempt ends and the run can be resumed later. If false, the call fails. By
  // default it is true, except for the functions that `allow` leaves out.
  std::optional<bool> require_functions{};
};

// Names the run to resume. Set exactly one of the two fields.
struct Checkpoint {
  std::string run_id{};
  std::string continuation{};
};

// If `scope` is set, an operation on a stored run of another scope is refused with WRONG_SCOPE.
struct Access {
  std::optional<std::string> scope{};
};

struct WatchOptions {
  // If set, a run of another scope is refused with WRONG_SCOPE.
  std::optional<std::string> scope{};
  // Only events with a higher number are given. Pass the number of the last event that you have.
  int64_t after = 0;
  // If true, watching goes on through pauses, until the run has ended or is set aside.
  bool follow = false;
  // Gets each event. It is called on the runtime's loop, so it must not block.
  std::function<void(const Event&)> on_event{};
  // A stop request ends the watching with CANCELLED, and does not affect the run.
  std::stop_token stop{};
};

// Chooses the functions to describe to a model. The fields mean what they do in RunOptions.
struct Selection {
  FunctionSet functions{};
  std::optional<std::vector<std::string>> allow{};
  // The scripts will run in a session, so Runtime::Instructions says that variables persist.
  bool in_session = false;
};

struct SearchOptions {
  // The most functions that a search gives, and the most characters that its text may have.
  int64_t limit = 10;
  int64_t max_chars = 4000;
  Selection among{};
};

// A summary of the pending requests. Compare two of them to learn whether the list has changed.
struct PendingCount {
  int64_t requests = 0;
  // The approvals already given to requests that need more than one.
  int64_t approvals = 0;
  // The id of the newest pending request, or empty if there is none.
  std::string newest{};

  bool operator==(const PendingCount&) const = default;
};
RUNSDK_STRUCT(PendingCount, requests, approvals, newest)

// Enough of a pending request to tell whether a copy of it is current.
struct PendingMark {
  std::string id{};
  // The approvals already given, which is all that can change while the request waits.
  int64_t approvals = 0;

  bool operator==(const PendingMark&) const = default;
};
RUNSDK_STRUCT(PendingMark, id, approvals)

struct PendingQuery {
  std::optional<std::string> scope{};
  // If set, only the requests with these ids are given.
  std::optional<std::vector<std::string>> ids{};
  // The most requests to give. If it is not set, all are given.
  std::optional<int64_t> limit{};
  // To get the next page, pass the id of the last request of the page before.
  std::string after{};
};

}  // namespace runsdk
