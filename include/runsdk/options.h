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
#include "runsdk/value.h"

namespace runsdk {

// Seals continuations and stored runs. Whoever has it can read them and forge decisions.
struct RUNSDK_EXPORT Key {
  std::array<std::byte, 32> bytes{};

  static Key Generate();
  // 64 hexadecimal digits; white space around them is ignored. Throws INVALID_OPTION.
  static Key FromHex(std::string_view hex);
  std::string ToHex() const;
};

// How many processes a runtime keeps.
struct PoolOptions {
  // Forked, sandboxed and warm, waiting for a run. With 0, no process starts before the first run.
  int standby_tasks = 2;
  // More runs than this wait in the queue; past the queue they fail with OVERLOADED. For scopes
  // that others crowd out, each can be doubled.
  int max_running = 256;
  int max_queued = 10'000;
  // A paused run keeps its task within these bounds, so that it resumes without replay.
  int max_parked = 32;
  int64_t max_parked_bytes = int64_t{256} << 20;
  int64_t park_ms = 60'000;
  // The tasks of one zygote share its address layout, so it is replaced after this many.
  int tasks_per_zygote = 10'000;
  // By default $RUNSDK_WORKER, or else the one installed with the library.
  std::string worker_path{};
  // Runs scripts in V8's interpreter alone, and lets no task make memory executable. That takes
  // away the compilers, where many of V8's bugs are, and makes heavy computing several times
  // slower.
  bool hardened = false;
  // Chooses the globals and the module system that scripts get. The host only passes the name on to
  // the sandbox. Leave it as it is: the other profiles are private to the bindings.
  std::string guest_profile = "standard";
  // Runs scripts even where the kernel cannot filter system calls. Then one bug in V8 gives a
  // script what the other layers of the sandbox do not hold back.
  bool unsafe_allow_no_seccomp = false;
};

// Gives the source of a module, or nothing if there is none. The name has no "." or ".." step, and
// no leading slash. It runs on a pool thread, as a host function that reads, but no policy is
// asked.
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
  // What scripts may import: the source of each ES or CommonJS module, by its name.
  std::map<std::string, std::string> modules{};
  // Asked for the names that `modules` lacks.
  ModuleLoader load_module{};
  // Lets scripts use `eval` and `new Function`, inside the same sandbox and limits.
  bool allow_eval = false;
  // The path of a SQLite file, made if missing, or a postgresql:// URL. With a store, runs are
  // resumed by their id.
  std::string store{};
  // Whether it may make the store, or bring it up to date. If not, such a one is an INVALID_STORE.
  bool migrate = true;
  // Newest first: the first seals, all open. Without a store they make continuations possible.
  // PostgreSQL needs them, and SQLite without them uses the key file beside it.
  std::vector<Key> keys{};
  // Judges every call, together with the function's own `approval`.
  Policy policy{};
  Reviewer reviewer{};
  int64_t reviewer_timeout_ms = 5'000;
  Limits limits{};
  // How long a stored run stays with a process that has gone silent.
  int64_t lease_ms = 15'000;
  // How often workers take up a run that makes no progress, before they set it aside.
  int64_t max_attempts = 5;
  // If set, workers remove the runs of this application that ended longer ago.
  std::optional<int64_t> retention_ms{};
  // A runtime resumes only the runs of its own application.
  std::string application = "default";
  // A script that waits longer than this for a timer pauses.
  int64_t pause_after_ms = 5'000;
  // How long a write may take to end after it was told to stop.
  int64_t grace_ms = 2'000;
  // How long a continuation is good for, from its `wake_at` or else from the pause.
  int64_t continuation_ttl_ms = int64_t{30} * 24 * 3600 * 1000;
  // The most threads that run host functions at once.
  int max_threads = 256;
  PoolOptions pool{};
  // Replaces the system clock, for tests. Called from any thread.
  std::function<Time()> clock{};
  // The runtime starts no thread for its loop; the application drives it with Runtime::Poll.
  bool external_loop = false;
};

struct RunOptions {
  // The script's `input`.
  Value input{};
  // An object whose members become globals of the script.
  Value globals{};
  // Who acts, and their roles.
  std::string principal{};
  std::vector<std::string> roles{};
  // Those that it has from the start: of its input, and of what its author has read.
  std::vector<std::string> labels{};
  // The tenant. A resume must name the same.
  std::string scope{};
  // Kept with the run, for functions and for Runtime::Describe.
  Value metadata{};
  // Handed to functions. Never stored: give it again on resume.
  std::any context{};
  // Added to the runtime's for this attempt. Give them again on resume.
  FunctionSet functions{};
  // If set, the script has only the functions that match: "orders.list", "orders.*" or "*".
  std::optional<std::vector<std::string>> allow{};
  Limits limits{};
  // Needs a store. A run of this application and scope with the same key is not started again:
  // its outcome is returned. If it is running, that is waited for; if it was cut off, it goes on.
  // It must have the same principal.
  std::string idempotency_key{};
  // The script first runs with its reads real and its writes only recorded, and the run pauses with
  // one request for that plan. Once it is approved the script runs anew, and those calls pass.
  bool preview = false;
  // An IANA zone and a BCP 47 tag. The machine's own are never used.
  std::string time_zone = "UTC";
  std::string locale = "en-US";
  // Called on the runtime's loop, so it must not block. What it throws is ignored.
  std::function<void(const Event&)> on_event{};
  std::stop_token stop{};
  OnStop on_stop = OnStop::kCancel;
};

// Each means what it means in RunOptions. The rest was fixed when the run started.
struct ResumeOptions {
  std::string scope{};
  std::any context{};
  FunctionSet functions{};
  std::optional<std::vector<std::string>> allow{};
  std::function<void(const Event&)> on_event{};
  std::stop_token stop{};
  OnStop on_stop = OnStop::kCancel;
  // Says what happens if the script calls a function that the run started with and this attempt
  // lacks. If true the attempt ends, resumably; if false the call fails. By default it is true, but
  // for the functions that `allow` leaves out.
  std::optional<bool> require_functions{};
};

// The run to resume. Set one of the two.
struct Checkpoint {
  std::string run_id{};
  std::string continuation{};
};

// If `scope` is set, an operation on a stored run of another scope is refused with WRONG_SCOPE.
struct Access {
  std::optional<std::string> scope{};
};

struct WatchOptions {
  // As in Access.
  std::optional<std::string> scope{};
  // The number of the last event that is known already.
  int64_t after = 0;
  // Goes on through pauses, until the run has ended or is set aside.
  bool follow = false;
  // As in RunOptions.
  std::function<void(const Event&)> on_event{};
  // Ends the watching with CANCELLED, and leaves the run alone.
  std::stop_token stop{};
};

// The functions to tell a model of, chosen as RunOptions chooses those of a run.
struct Selection {
  FunctionSet functions{};
  std::optional<std::vector<std::string>> allow{};
};

struct SearchOptions {
  // The most functions, and the longest text.
  int64_t limit = 10;
  int64_t max_chars = 4000;
  Selection among{};
};

// Enough to tell whether the requests that wait have changed.
struct PendingCount {
  int64_t requests = 0;
  // Those so far of requests that take several.
  int64_t approvals = 0;
  // The id of the last one, or empty.
  std::string newest{};

  bool operator==(const PendingCount&) const = default;
};
RUNSDK_STRUCT(PendingCount, requests, approvals, newest)

struct PendingQuery {
  std::optional<std::string> scope{};
  // All, if not set.
  std::optional<int64_t> limit{};
  // The id of the last request of the page before.
  std::string after{};
};

}  // namespace runsdk
