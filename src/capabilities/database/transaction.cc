#include "capabilities/database/transaction.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <thread>

#include "base/text/utf8.h"
#include "capabilities/database/seen_rows.h"
#include "capabilities/database/space.h"

namespace runsdk::internal::db {
namespace {

using SteadyClock = std::chrono::steady_clock;

// A call gives up after it has lost to other writers for this many times its time limit.
constexpr int64_t kTimeLimitsOfPatience = 4;
// A faster write soon wins against the writers of another process.
constexpr std::chrono::milliseconds kSlowWrite(5);
constexpr size_t kMaxShownSqlBytes = 200;

class CallTransaction {
 public:
  CallTransaction(Call& call, const Work& work, const DatabaseOptions& options, Engine& engine)
      : call_(call),
        work_(work),
        options_(options),
        engine_(engine),
        space_(DatabaseSpaceOf(options, call.principal())),
        queue_(engine.writers.Of(call.scope(), space_)),
        pages_(call, space_,
               {.scope = call.scope(), .principal = options.shared ? "" : call.principal()},
               options.memory_bytes) {}

  // A write first runs without its turn, since many writes turn out to change nothing.
  Value Run() {
    // A script that does not await a write still expects its next call to see it. Reading a note
    // waits until the store has answered the run's commits.
    has_written_ = !call_.Noted(NoteKey("wrote")).is_undefined();
    if (options_.detect_conflicts)
      seen_.emplace(call_, work_, NoteKey(""), std::bind_front(&CallTransaction::ExecuteOn, this));
    const WriteQueue::LastWrite before = queue_->last_write();
    head_ = pages_.LoadHead();
    Executed executed = ExecuteOnOneState();
    if (executed.items.empty()) return Finish(executed);
    // The next writer may be waiting for this very run, which still keeps its earlier write.
    if (options_.detect_conflicts && IsOwnHead()) return Finish(executed);

    if (!turn_) turn_.emplace(*queue_, call_.stop_token());
    const WriteQueue::LastWrite last = queue_->last_write();
    if (last.count != before.count || (last.count > 0 && last.base == head_.token)) {
      const std::string tried = head_.token;
      head_ = AwaitWrite(last);
      if (head_.token != tried) {
        executed = {};
        executed = ExecuteOnOneState();
      }
      if (executed.items.empty()) return Finish(executed);
    }
    if (execution_time_ > kSlowWrite)
      CheckPatience(queue_->RecordSlowWrite(call_.idempotency_key()));
    queue_->RecordWrite(head_.token, executed.items.size());
    return Finish(executed);
  }

 private:
  Value Finish(Executed& executed) {
    if (seen_) seen_->Note(head_, executed);
    if (seen_ && !executed.items.empty()) call_.Note(NoteKey("wrote"), true);
    for (ItemChange& item : executed.items) call_.Commit(std::move(item));
    return executed.result;
  }

  bool IsOwnHead() const { return head_.writer == call_.run_id(); }

  // Nothing tells a function when the store has taken another run's commit, so this polls.
  Head AwaitWrite(const WriteQueue::LastWrite& last) {
    static constexpr std::chrono::microseconds kLongestPause(4000);
    for (std::chrono::microseconds pause(200);; pause = std::min(pause * 3 / 2, kLongestPause)) {
      Head head = pages_.LoadHead();
      if (head.token != last.base || SteadyClock::now() >= last.expected_by) return head;
      std::this_thread::sleep_for(pause);
    }
  }

  Executed ExecuteOnOneState() {
    const Deadline began = SteadyClock::now();
    for (int tries = 1;; ++tries) {
      try {
        return ExecuteOnHead();
      } catch (const HeadOutdated&) {
        CheckPatience(began);
      }
      // The turn stops the writers of this process. Only those of others can then interfere.
      if (tries == 2 && !turn_) turn_.emplace(*queue_, call_.stop_token());
      const std::string outdated = head_.token;
      head_ = pages_.CatchUp();
      if (head_.token != outdated) continue;
      // The head may be one that this run keeps, on top of pages that have been replaced.
      if (options_.detect_conflicts && IsOwnHead()) call_.StartOver();
      throw ScriptError(code::kSqlError,
                        "a page of the database is missing from the store. If an erasure or a "
                        "removal was interrupted, run it again");
    }
  }

  Executed ExecuteOnHead() {
    if (seen_) DetectConflict();
    execution_time_ = {};
    Executed executed = ExecuteOn(work_, head_);
    const std::string outdated = seen_ ? seen_->FindOutdatedRead(head_, executed) : "";
    if (outdated.empty()) return executed;
    call_.StartOver();
    throw DetailedError(code::kSqlError,
                        "another run has changed rows since this run read them, so nothing was "
                        "written. Read them again first, with the same SQL and parameters: " +
                            Excerpt(outdated, kMaxShownSqlBytes),
                        Value::Object({{"sqliteCode", "SQLITE_BUSY_SNAPSHOT"}}));
  }

  Executed ExecuteOn(const Work& work, const Head& head) {
    ProcessPool::Lease lease =
        engine_.processes.Take({.scope = call_.scope(),
                                .space = space_,
                                .id = head.id,
                                .memory_bytes = options_.memory_bytes},
                               call_.principal(), head.token, call_.stop_token());
    const Deadline began = SteadyClock::now();
    Executed executed = Execute(work, options_, head, pages_, lease, call_.stop_token());
    execution_time_ += SteadyClock::now() - began;
    return executed;
  }

  // Notes each state that the run sees, and starts the run over if it would write on another. This
  // comes before the SQL runs, since a write that rests on an outdated read may change no page.
  void DetectConflict() {
    const auto only_creates = [](const Statement& one) { return OnlyCreates(one.sql); };
    if (std::ranges::all_of(work_.statements, only_creates)) return;
    // A retry of the run reuses the reads that share a note with a later write.
    call_.Note(NoteKey("used"), true);
    if (IsOwnHead()) return;
    const std::string key = NoteKey("seen ") + head_.token;
    if (work_.may_write && !has_written_) {
      for (const auto& [seen, unused] : call_.Notes(NoteKey("seen "), 2)) {
        if (seen != key) call_.StartOver();
      }
    }
    // An earlier try of this call showed the script nothing.
    if (!noted_.empty()) call_.Note(noted_, Value());
    noted_ = key;
    call_.Note(key, true);
  }

  std::string NoteKey(const char* kind) const { return space_ + " " + kind; }

  void CheckPatience(Deadline began) const {
    const std::chrono::milliseconds patience(kTimeLimitsOfPatience * options_.timeout_ms);
    if (SteadyClock::now() < began + patience) return;
    throw ScriptError(code::kSqlLimit,
                      "other processes kept changing the database for " +
                          std::to_string(patience.count()) +
                          " ms, and the call changed nothing; work on fewer rows at once");
  }

  Call& call_;
  const Work& work_;
  const DatabaseOptions& options_;
  Engine& engine_;
  std::string space_;
  std::shared_ptr<WriteQueue> queue_;
  StoredPages pages_;
  std::optional<WriteQueue::Turn> turn_;
  std::optional<SeenRows> seen_;
  bool has_written_ = false;
  Head head_;
  SteadyClock::duration execution_time_{};
  std::string noted_;
};

}  // namespace

Value Transact(Call& call, const Work& work, const DatabaseOptions& options, Engine& engine) {
  return CallTransaction(call, work, options, engine).Run();
}

}  // namespace runsdk::internal::db
