#include "crashes/process.h"

#include "crashes/books.h"

namespace runsdk::test::crashes {

using namespace internal;

Process::Process(World& world, sql::Database& real) : world_(world), line_{.real = real} {
  Start();
}

void Process::Start() {
  line_.started = false;
  stored_.emplace(
      world_.options, world_.policy, [this] { return world_.now; },
      [this] { return OpenSimulated(world_, line_); });
  line_.started = true;
}

void Process::Crash() {
  for (Queued& queued : jobs_) queued.done = [](const std::exception_ptr&) {};
  while (has_jobs() && free() && world_.Pick(2) == 0) RunGroup();
  jobs_.clear();
  results_.clear();
  journals_.clear();
  Start();
}

void Process::Enqueue(Job job, std::function<void()> committed, Done done) {
  job.apply = [this, apply = std::move(job.apply),
               committed = std::move(committed)](Transaction& transaction) {
    apply(transaction);
    OnCommit(committed);
  };
  Locking locking = job.assumed ? Locking::kAssume : Locking::kSkip;
  if (world_.Pick(job.shares.empty() ? 5 : 2) == 0) locking = Locking::kWait;
  jobs_.push_back({.job = std::move(job), .done = std::move(done), .locking = locking});
}

void Process::RunGroup() {
  const auto chosen = static_cast<size_t>(world_.Pick(std::ssize(jobs_)));
  const Locking locking = jobs_[chosen].locking;
  std::vector<Queued> group;
  size_t place = 0;
  for (Queued& queued : std::exchange(jobs_, {})) {
    const bool joins = place++ == chosen || (queued.locking == locking && world_.Pick(4) > 0);
    (joins ? group : jobs_).push_back(std::move(queued));
  }
  if (group.size() > 1) ++world_.tally.groups;

  std::vector<const Job*> jobs;
  jobs.reserve(group.size());
  for (const Queued& queued : group) jobs.push_back(&queued.job);
  const std::vector<JobEnd> ends = RunTogether(stored_->vault, jobs, locking);
  if (group.size() > 1) CheckNews(world_);
  // A wait for a lock mostly ends with the lock, and now and then with a timeout.
  const bool waits = line_.blocked && !world_.Fault(200);
  for (size_t i = 0; i < group.size(); ++i) {
    Queued& queued = group[i];
    if (ends[i].again)
      queued.locking = locking == Locking::kAssume ? Locking::kSkip : Locking::kWait;
    if (ends[i].again || waits) {
      jobs_.push_back(std::move(queued));
    } else {
      queued.done(ends[i].error);
    }
  }
}

bool Process::Try(const std::function<void()>& work) try {
  work();
  return true;
} catch (const Error&) {
  if (!IsSimulatedFailure(std::current_exception())) throw;
  return false;
}

bool Process::Commits(const std::function<void()>& work) {
  const int64_t before = line_.commits;
  Try(work);
  return line_.commits > before;
}

void Process::KeepResults(const Lease& lease, std::vector<LateResult> results) {
  if (results.empty()) return;
  for (const LateResult& result : results) results_.emplace_back(lease.run_id, result.made);
  stored_->late_results.Keep(lease, std::move(results));
}

void Process::RecordResults() {
  if (!Try([&] { stored_->late_results.RecordAll(); })) return;
  for (const auto& [run_id, made] : std::exchange(results_, {}))
    NoteLateResult(world_, run_id, made);
  PendingRequests(world_);
}

void Process::KeepJournal(const RunRow& run, Journal journal) {
  const auto kept = std::make_shared<KeptJournal>();
  kept->state = StateOfJournal(run);
  kept->journal.emplace(std::move(journal)).EndAttempt();
  journals_[run.id] = kept;
}

}  // namespace runsdk::test::crashes
