#pragma once

#include <any>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "runsdk/errors.h"
#include "runsdk/export.h"
#include "runsdk/items.h"
#include "runsdk/limits.h"
#include "runsdk/reflect.h"
#include "runsdk/value.h"

namespace runsdk {

class ItemSource;

// What a host function does to the outside world. With a store, any call that is not a read is
// recorded durably before its function starts. If such a call is interrupted, it is repeated only
// if the function is idempotent or a person decides to retry it.
enum class Effect : uint8_t { kRead, kWrite, kDestructive };
RUNSDK_ENUM(Effect, "read", "write", "destructive")

// Describes one call of a host function: which function, in which run, and for whom. All of it
// comes from the application or the runtime. A script cannot set any of it.
class RUNSDK_EXPORT CallInfo {
 public:
  virtual ~CallInfo() = default;

  virtual const std::string& run_id() const = 0;
  // The position of this call among the calls of its run, from 0.
  virtual uint32_t index() const = 0;
  virtual const std::string& function() const = 0;
  virtual Effect effect() const = 0;
  virtual const std::string& principal() const = 0;
  // The roles that the run was started with. A policy may give the principal more.
  virtual const std::vector<std::string>& roles() const = 0;
  // Whether the principal has `role`, either from roles() or from the policy.
  virtual bool HasRole(const std::string& role) const = 0;
  // The labels of all the data that the run has received so far, sorted. See docs/labels.md.
  virtual const std::vector<std::string>& labels() const = 0;
  virtual const std::string& scope() const = 0;
  virtual const Value& metadata() const = 0;
  // The run's `time_zone` option.
  virtual const std::string& time_zone() const = 0;
  // The `context` option of the Run or Resume that started this attempt.
  virtual const std::any& context() const = 0;
  virtual const ResolvedLimits& limits() const = 0;
  // A key that is the same each time this call is tried, in any process. Pass it to the system that
  // the function changes, so that a retry does not take effect twice.
  virtual std::string idempotency_key() const = 0;
  // Whether these arguments already passed the function's check earlier in the run. If so, the
  // check does not refuse them for an unknown key, since a person may have approved them.
  virtual bool checked_before() const { return false; }
  // Whether the run's journal has format 1, the older format. If so, the function should return its
  // result in the shape that scripts of that format were given.
  virtual bool has_format_1() const { return false; }
};

// What a person is shown when a function needs a login. See Call::RequireAuth.
struct AuthPrompt {
  // The service to log in to.
  std::string provider{};
  std::string url{};
  std::string reason{};
};

// A running function's progress. See Call::Report.
struct Progress {
  double done = 0;
  std::optional<double> total{};
  std::string message{};
};
RUNSDK_STRUCT(Progress, done, total, message)

// A ScriptError with more for the script to act on. Each member of the object `details` becomes a
// property of the script's error, as in `error.status`. Details are left out if they are larger
// than 128 KiB or more than 64 levels deep.
class RUNSDK_EXPORT DetailedError : public ScriptError {
 public:
  DetailedError(std::string code, const std::string& message, Value details)
      : ScriptError(std::move(code), message), details_(std::move(details)) {}

  const Value& details() const noexcept { return details_; }

 private:
  Value details_;
};

// Thrown by Call::RequireAuth and Call::Ask to unwind the function. The run pauses even if the
// function catches it.
class RUNSDK_EXPORT Suspended : public std::exception {
 public:
  const char* what() const noexcept override { return "the call waits for a person"; }
};

// A running host function's handle on its call. Valid until the function ends.
class RUNSDK_EXPORT Call : public CallInfo {
 public:
  // Signalled when the result is no longer wanted: on cancellation, a timeout, a limit, or Close.
  virtual std::stop_token stop_token() const = 0;
  bool cancelled() const { return stop_token().stop_requested(); }

  // Returns a JWT that states who authorized this call and with which arguments, signed with the
  // key that signs receipts. Pass it to the system that the function changes, which can verify it
  // with Runtime::PublicKey. Throws INVALID_OPTION without a store.
  virtual std::string Authorization() const = 0;

  // Whether a person, a plan, a grant or the reviewer authorized this call. False if the rules
  // alone allowed it.
  virtual bool approved() const = 0;
  // Whether an earlier try of this call may have taken effect.
  virtual bool retried() const = 0;
  // The absolute paths of the runtime's store and policy files. A function that gives scripts
  // access to files must not let them reach these.
  virtual std::vector<std::string> PrivateFiles() const = 0;

  // Emits a progress event. After the first 100 reports, at most 10 a second are passed on.
  virtual void Report(const Progress& progress) = 0;

  // Adds a label to this call's result or error. Throws INVALID_OPTION if the label is malformed.
  virtual void AddLabel(const std::string& label) = 0;

  // Makes the items of `source` the result of this call, in place of the value that the function
  // gives. The script reads them with `for await`. See iterator.h.
  virtual void Iterate(std::shared_ptr<ItemSource> source) = 0;

  // Sets one of the run's notes: key-value state that its functions share and that the script
  // cannot see. The change is journaled with this call's result, and discarded if the call has no
  // result. An `undefined` value removes the note.
  virtual void Note(const std::string& key, const Value& value) = 0;

  // Changes a stored item in the same transaction that journals this call's result, so that both
  // happen or neither does. The changes of one call are made in order, and all or none. Throws
  // INVALID_OPTION unless the function is a `transactional` write, and NO_STORE without a store.
  virtual void Commit(ItemChange change) = 0;

  // For a function that finds that what the run has read is out of date. If nothing of the run has
  // taken effect and it has asked nobody, the run fails with RUN_OUTDATED, which tells the
  // application to start it again, and this method throws. Otherwise it returns. Call it before you
  // cause any effect.
  virtual void StartOver() = 0;

  // RequireAuth and Ask pause the run until a person decides, by throwing Suspended. After the
  // decision the function is called again from its start, and this time they return, once for each
  // recorded decision. So ask before you cause any effect.
  //
  // A person can claim a login that did not happen: write `while (!token()) call.RequireAuth(...)`.
  virtual void RequireAuth(const AuthPrompt& prompt) = 0;
  // Returns the person's answer. A recorded answer is returned only for the same question with the
  // same details.
  virtual Value Ask(const std::string& question, const Value& details = {}) = 0;

  // Saves state across a pause, for a function that must not start over after RequireAuth or Ask.
  // The last state passed to Keep is journaled with the request. kept() returns it when the
  // function is called again, unless a person has decided to retry the call. The script cannot see
  // it.
  virtual void Keep(const Value& state) = 0;
  virtual const Value& kept() const = 0;

  // Sleep, WaitReadable, WaitWritable and Await wait without blocking the runtime: a fiber yields,
  // and a pool thread blocks only itself. They throw CANCELLED if the call is cancelled. A callback
  // function cannot use them.

  virtual void Sleep(std::chrono::milliseconds duration) = 0;
  // `descriptor` is a socket or a pipe. It is made non-blocking.
  virtual void WaitReadable(int descriptor) = 0;
  virtual void WaitWritable(int descriptor) = 0;
  // Calls `start` with a callback, and waits until that callback is called, from any thread.
  virtual Value Await(const std::function<void(Callback<Value>)>& start) = 0;

  // Returns up to `limit` of the run's notes whose keys start with `prefix`, in key order. Notes
  // set by calls that are still running are not included.
  virtual std::map<std::string, Value> Notes(const std::string& prefix,
                                             size_t limit = std::numeric_limits<size_t>::max()) = 0;
  // Returns the note with this key, or `undefined` if there is none.
  Value Noted(const std::string& key) { return Notes(key, 1)[key]; }
  // Returns the stored items of the run's scope that match `query`, in byte order of their keys.
  // Their labels are added to this call's result. Throws NO_STORE without a store.
  virtual std::vector<Item> Load(const ItemQuery& query) = 0;
  // Returns a credential stored by Runtime::SetSecret, or `undefined` if there is none. A secret
  // that has no recorded owner gets `owner`.
  virtual Value Secret(const std::string& name, const std::optional<Owner>& owner = {}) = 0;
};

}  // namespace runsdk
