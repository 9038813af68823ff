#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "crashes/simulated_connection.h"

namespace runsdk::test::crashes {

// One simulated process: its connections to the store, and what it has only in memory.
class Process {
 public:
  Process(World& world, internal::sql::Database& real);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  internal::Stored& stored() { return *stored_; }
  // Whether it can take a step now.
  bool free() const { return !line_.suspended && !line_.blocked; }
  void Unblock() { line_.blocked = false; }

  // Queues a job, as GroupCommit does. `committed` is called at the moment of the commit, even if
  // the answer is lost. `done` is called with what the process learns, unless it crashes first.
  template <class T, class Committed, class Answered>
  void Submit(internal::JobFor<T> typed, const Committed& committed, const Answered& done) {
    const auto result = typed.result;
    Enqueue(
        std::move(typed.job), [result, committed] { committed(result->value()); },
        [result, done](const std::exception_ptr& error) {
          done(error ? Result<T>(error) : Result<T>(result->value()));
        });
  }
  bool has_jobs() const { return !jobs_.empty(); }
  // Tries some of the queued jobs in one transaction.
  void RunGroup();

  // Calls `work`, and returns false if the store failed as it was planned to.
  static bool Try(const std::function<void()>& work);
  // Like Try, for `work` that commits at most once. Returns whether the commit happened.
  bool Commits(const std::function<void()>& work);
  // Call it inside a transaction.
  void OnCommit(std::function<void()> note) { line_.on_commit.push_back(std::move(note)); }

  // Takes the results and the journal of an attempt that has ended.
  void KeepResults(const internal::Lease& lease, std::vector<internal::LateResult> results);
  void KeepJournal(const internal::RunRow& run, internal::Journal journal);
  bool has_results() const { return !results_.empty(); }
  void RecordResults();
  // Returns null if there is none.
  std::shared_ptr<internal::KeptJournal> JournalOf(const std::string& run_id) {
    return journals_[run_id];
  }

  void CutOffFor(int64_t commits) { line_.outage = commits; }
  // Forgets all that is in memory, and starts again. Queued jobs may be committed first.
  void Crash();

 private:
  using Done = std::function<void(const std::exception_ptr&)>;
  struct Queued {
    internal::Job job;
    Done done;
    internal::Locking locking;
  };

  void Start();
  void Enqueue(internal::Job job, std::function<void()> committed, Done done);

  World& world_;
  Line line_;
  std::optional<internal::Stored> stored_;
  std::vector<Queued> jobs_;
  // The run and the try of each late result that may still be in memory.
  std::vector<std::pair<std::string, internal::TryOfCall>> results_;
  std::map<std::string, std::shared_ptr<internal::KeptJournal>> journals_;
};

}  // namespace runsdk::test::crashes
