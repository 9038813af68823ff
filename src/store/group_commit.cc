#include "store/group_commit.h"

#include <algorithm>
#include <utility>

namespace runsdk::internal {
namespace {

constexpr size_t kMostJobsInGroup = 1000;
// PostgreSQL has room for only about 64 named locks for each connection.
constexpr int64_t kMostSharingJobs = 32;
constexpr int64_t kMostBytesInGroup = int64_t{1} << 20;
// A job that writes more than this goes alone.
constexpr int64_t kLargeJobBytes = int64_t{256} << 10;

}  // namespace

void GroupCommit::Add(Job job, Done done) {
  const Locking locking = job.assumed ? Locking::kAssume : Locking::kSkip;
  const std::scoped_lock lock(mutex_);
  Enqueue({.job = std::move(job), .done = std::move(done)}, locking);
}

void GroupCommit::Enqueue(Waiting waiting, Locking locking) {
  const Job& job = waiting.job;
  const bool is_small = job.bytes <= kLargeJobBytes;
  const std::string sharing = job.shares.empty() ? "" : "sharing " + job.shares;
  // If a queue is waiting for the job's locks, the job would not get them either.
  if (job.apart || queues_.contains(sharing) || vault_.store().has_one_writer() ||
      (!is_small && locking == Locking::kSkip))
    locking = Locking::kWait;
  Queue queue{.locking = locking};
  std::string name;
  if (job.mode == sql::Mode::kRead) {
    name = "reads";
    queue.most_at_once = 2;
  } else if (is_small && vault_.store().has_one_writer()) {
    name = "writes";
  } else if (is_small && locking != Locking::kWait) {
    name = locking == Locking::kAssume ? "assumed" : "skipping";
    queue.most_at_once = 2;
  } else {
    name = is_small && !sharing.empty() ? sharing : "alone " + std::to_string(++lone_jobs_);
    queue.slow = true;
  }
  queues_.try_emplace(name, std::move(queue)).first->second.jobs.push_back(std::move(waiting));
  added_.push_back(std::move(name));
}

void GroupCommit::Start() {
  const std::scoped_lock lock(mutex_);
  for (const std::string& name : std::exchange(added_, {})) {
    if (const auto place = queues_.find(name); place != queues_.end()) StartQueue(place);
  }
}

void GroupCommit::StartQueue(Place place) {
  Queue& queue = place->second;
  if (queue.jobs.empty() || queue.starting > 0 || queue.running == queue.most_at_once) return;
  if (queue.slow) {
    slow_threads_.Submit(queue.jobs.front().job.scope, [this, place] { RunGroup(place); });
  } else {
    brief_threads_.Submit([this, place] { RunGroup(place); });
  }
  ++queue.running;
  ++queue.starting;
}

void GroupCommit::RunGroup(Place place) {
  Queue& queue = place->second;
  std::vector<Waiting> group;
  std::unique_lock lock(mutex_);
  --queue.starting;
  for (int64_t bytes = 0, sharing = 0; !queue.jobs.empty() && group.size() < kMostJobsInGroup &&
                                       bytes < kMostBytesInGroup && sharing < kMostSharingJobs;
       queue.jobs.pop_front()) {
    bytes += queue.jobs.front().job.bytes;
    if (queue.locking == Locking::kSkip && !queue.jobs.front().job.shares.empty()) ++sharing;
    group.push_back(std::move(queue.jobs.front()));
  }
  const Locking locking = queue.locking;
  const sql::Borrower borrower(group.front().job.scope, /*brief=*/!queue.slow);
  // A large group leaves jobs behind.
  StartQueue(place);
  lock.unlock();

  std::vector<const Job*> jobs;
  jobs.reserve(group.size());
  for (const Waiting& waiting : group) jobs.push_back(&waiting.job);
  if (jobs.front()->mode != sql::Mode::kRead) ++commits_;
  const std::vector<JobEnd> ends = RunTogether(vault_, jobs, locking);

  lock.lock();
  for (size_t i = 0; i < group.size(); ++i) {
    if (ends[i].again)
      Enqueue(std::move(group[i]), locking == Locking::kAssume ? Locking::kSkip : Locking::kWait);
  }
  --queue.running;
  StartQueue(place);
  if (queue.running == 0) queues_.erase(place);
  lock.unlock();
  if (std::ranges::any_of(ends, &JobEnd::again)) Start();
  for (size_t i = 0; i < group.size(); ++i) {
    if (!ends[i].again) group[i].done(ends[i].error);
  }
}

}  // namespace runsdk::internal
