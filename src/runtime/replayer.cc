#include "runtime/replayer.h"

#include <utility>

#include "base/limits.h"
#include "runtime/replay.h"

namespace runsdk::internal {

Replayer::Replayer(Services& services, Journal journal, std::function<void(ReplayReport)> done)
    : services_(services),
      journal_(std::move(journal)),
      done_(std::move(done)),
      report_{.run_id = journal_.ledger().header().run_id},
      deadline_(services.loop, [this] {
        End(Exceeded(journal_.ledger().header().limits, &ResolvedLimits::wall_ms, "the replay"));
      }) {}

void Replayer::Start() {
  const Ledger& ledger = journal_.ledger();
  if (ledger.turns().empty()) return End(std::nullopt);
  ticket_ = services_.pool.Acquire(ledger.header().scope, "", [this, &ledger](Pool::Grant grant) {
    task_ = std::move(grant.task);
    if (!task_) return End(grant.failure);
    const ResolvedLimits& limits = ledger.header().limits;
    deadline_.Start(limits.wall_ms + (2 * ReplayAllowance(limits)));
    task_->Listen(this);
    task_->Deliver(ledger.header(), DeliveriesSoFar(ledger), true, ReplayAllowance(limits) * 1000);
  });
}

void Replayer::OnLog(LogLine /*log*/, int /*line*/) {
  End(Failure{.code = code::kWorkerLost,
              .message = "the task logged during replay and was stopped"});
}

void Replayer::OnTurn(TurnReport report) {
  if (!done_) return;
  if (auto divergence =
          FindDivergence(journal_.ledger(), static_cast<size_t>(report_.turns), report))
    return End(divergence);
  report_.calls += std::ssize(report.calls);
  if (++report_.turns == std::ssize(journal_.ledger().turns())) End(std::nullopt);
}

void Replayer::OnLost(TaskLoss loss) { End(loss.failure); }

void Replayer::End(std::optional<Failure> failure) {
  if (!done_) return;
  if (ticket_) services_.pool.Withdraw(*ticket_);
  if (task_) services_.pool.Release(std::move(task_));
  if (failure) report_.error = journal_.ledger().Scrub(std::move(*failure));
  services_.loop.Post([done = std::exchange(done_, nullptr), report = report_] { done(report); });
}

}  // namespace runsdk::internal
