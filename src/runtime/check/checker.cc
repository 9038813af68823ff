#include "runtime/check/checker.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "isolate/pool.h"
#include "isolate/sandbox_program.h"
#include "runtime/check/answer.h"
#include "runtime/check/request.h"

namespace runsdk::internal {
namespace {

// A longer script would use up its CPU time and only then be found unchecked.
constexpr size_t kMaxCheckedBytes = size_t{256} << 10;
constexpr int64_t kCheckCpuUs = 2'000'000;
// From when a check has its task. Only a starved or a stuck task needs more than its CPU time.
constexpr int64_t kCheckWallMs = 10'000;
// How long a check waits for its task, behind other checks or for the zygote to start.
constexpr int64_t kCheckQueueMs = 20'000;
// A check only computes, so more of them than CPUs gain nothing. Two are allowed anyway, so that
// one slow check holds up no other.
constexpr int kMaxChecksAtOnce = 4;

PoolOptions CheckPoolOptions(PoolOptions options) {
  options.worker_path = FindSandboxProgram(options);
  options.guest_profile = kCheckProfile;
  options.standby_tasks = std::min(options.standby_tasks, 1);
  options.max_running =
      std::min(options.max_running, std::clamp(static_cast<int>(CpuCount()), 2, kMaxChecksAtOnce));
  return options;
}

std::string WhyCheckWasLost(const Failure& failure) {
  if (failure.code == code::kCpuLimit) return "the check took too long";
  if (failure.code == code::kMemoryLimit) return "the check needed too much memory";
  return "the checker failed: " + failure.message;
}

}  // namespace

// One check, from when it asks for a task until it has a result.
class Checker::Pending : private Task::Listener {
 public:
  Pending(Checker& checker, CheckJob job, std::function<void(CheckResult)> done)
      : checker_(checker),
        job_(std::move(job)),
        done_(std::move(done)),
        deadline_(checker.loop_, [this] {
          GiveUp(task_ ? "the check took too long" : "the checker was not free in time");
        }) {}

  ~Pending() override {
    if (ticket_) checker_.pool_->Withdraw(*ticket_);
    if (task_) checker_.pool_->Release(std::move(task_));
  }

  // The check may be finished, and so destroyed, before this returns.
  void Start() {
    deadline_.Start(kCheckQueueMs);
    const auto is_waiting = std::make_shared<bool>(true);
    const auto granted = [this, is_waiting](Pool::Grant grant) {
      *is_waiting = false;
      OnGrant(std::move(grant));
    };
    Pool& pool = *checker_.pool_;
    const Pool::Ticket ticket =
        task_ ? pool.Replace(std::move(task_), granted) : pool.Acquire(job_.scope, "", granted);
    if (*is_waiting) ticket_ = ticket;
  }

  void GiveUp(std::string reason) { checker_.Finish(*this, UncheckedBecause(std::move(reason))); }

  std::function<void(CheckResult)> TakeCallback() { return std::move(done_); }

 private:
  void OnGrant(Pool::Grant grant) {
    ticket_.reset();
    if (!grant.task) return GiveUp(WhyCheckWasLost(grant.failure));
    task_ = std::move(grant.task);
    task_->Listen(this);
    deadline_.Start(kCheckWallMs);
    try {
      const Delivery start = CheckStart(job_, checker_.options_);
      task_->Deliver(CheckHeader(job_, checker_.options_), {&start, 1}, false, kCheckCpuUs);
    } catch (const Error& error) {
      GiveUp(std::string("the checker failed: ") + error.what());
    }
  }

  void OnLog(LogLine, int) override { GiveUp("the checker gave a malformed answer"); }
  void OnTurn(TurnReport report) override {
    checker_.Finish(*this, ReadCheckAnswer(report, job_.source));
  }
  void OnLost(TaskLoss loss) override {
    // A task that died while it stood by says nothing about the script.
    const bool retries = loss.evicted || (loss.unread && !std::exchange(has_retried_, true));
    if (!retries) return GiveUp(WhyCheckWasLost(loss.failure));
    Start();
  }

  Checker& checker_;
  CheckJob job_;
  std::function<void(CheckResult)> done_;
  Timer deadline_;
  std::optional<Pool::Ticket> ticket_;
  std::unique_ptr<Task> task_;
  bool has_retried_ = false;
};

Checker::Checker(Loop& loop, MemoryBudget& memory, const RuntimeOptions& options)
    : loop_(loop), memory_(memory), options_(options) {}

Checker::~Checker() { Close(); }

void Checker::Check(CheckJob job, std::function<void(CheckResult)> done) {
  const bool is_too_long = job.source.size() > kMaxCheckedBytes;
  auto owned = std::make_unique<Pending>(*this, std::move(job), std::move(done));
  Pending& check = *owned;
  pending_.emplace(&check, std::move(owned));
  ++*unanswered_;
  if (closed_) return check.GiveUp("the checker is closed");
  // The checker knows only the globals and the shapes of the standard profile.
  if (options_.pool.guest_profile != PoolOptions().guest_profile)
    return check.GiveUp("the runtime's guest profile has no checker");
  if (is_too_long)
    return check.GiveUp("the script is longer than " + std::to_string(kMaxCheckedBytes) + " bytes");
  try {
    if (!pool_) pool_ = std::make_unique<Pool>(loop_, memory_, CheckPoolOptions(options_.pool));
  } catch (const Error& error) {
    return check.GiveUp(std::string("the checker failed: ") + error.what());
  }
  check.Start();
}

void Checker::Finish(Pending& check, CheckResult result) {
  loop_.Post([done = check.TakeCallback(), result = std::move(result), left = unanswered_] {
    --*left;
    done(result);
  });
  pending_.erase(&check);
}

void Checker::Close() {
  closed_ = true;
  while (!pending_.empty()) pending_.begin()->first->GiveUp("the checker is closed");
  pool_.reset();
}

bool Checker::idle() const { return *unanswered_ == 0; }

}  // namespace runsdk::internal
