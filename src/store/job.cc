#include "store/job.h"

#include <algorithm>

namespace runsdk::internal {
namespace {

JobEnd ApplyJob(const Job& job, Transaction& transaction) {
  try {
    transaction.Atomically([&] { job.apply(transaction); });
    return {};
  } catch (const sql::Failed&) {
    throw;
  } catch (const Skipped&) {
    return {.again = true};
  } catch (...) {
    return {.error = std::current_exception()};
  }
}

}  // namespace

std::vector<JobEnd> RunTogether(Vault& vault, std::span<const Job* const> jobs, Locking locking) {
  std::vector<JobEnd> ends(jobs.size());
  const auto want = [&](Transaction& transaction) {
    for (const Job* job : jobs) {
      if (locking == Locking::kAssume) {
        transaction.Assume(job->assumed.value());
      } else if (job->want) {
        job->want(transaction);
      }
    }
  };
  const auto apply = [&](Transaction& transaction) {
    for (size_t i = 0; i < jobs.size(); ++i) ends[i] = ApplyJob(*jobs[i], transaction);
  };
  const auto write = [&](Transaction& transaction) {
    want(transaction);
    transaction.Fetch();
    apply(transaction);
  };
  try {
    for (const Job* job : jobs) {
      if (job->prepare) job->prepare();
    }
    const sql::Mode mode = (*std::ranges::max_element(jobs, {}, &Job::mode))->mode;
    if (mode == sql::Mode::kRead) {
      vault.Consult(want, apply);
    } else if (!vault.Transact(mode, locking, write)) {
      std::ranges::fill(ends, JobEnd{.again = true});
    }
  } catch (...) {
    // A transaction with assumptions is one exchange, and so does not wait for a server that is
    // restarting. The next try does wait, and it finds out whether this try was committed.
    const bool again = locking == Locking::kAssume;
    std::ranges::fill(ends, JobEnd{.again = again, .error = std::current_exception()});
  }
  return ends;
}

}  // namespace runsdk::internal
