#include "runtime/session/chain_replay.h"

#include <algorithm>
#include <utility>

#include "base/model/limits.h"
#include "machine/replay.h"

namespace runsdk::internal {

Failure SessionLost(const std::string& reason) {
  return {.code = code::kSessionLost,
          .message = "the variables of the session cannot be brought back: " + reason};
}

ChainReplay::ChainReplay(Loop& loop, Task& task, ScriptChain chain, const Header& next, Done done)
    : task_(task), chain_(std::move(chain)), done_(std::move(done)), deadline_(loop, [this] {
        Failure late = Exceeded(ledger().header().limits, &ResolvedLimits::wall_ms, "the replay");
        late.resumable = true;
        End(TaskLoss{.failure = late});
      }) {
  // Measuring the variables takes memory of its own.
  task_.LimitMemory(next.purpose == Purpose::kDescribe
                        ? 2 * chain_.back()->ledger().header().limits.memory_bytes
                        : next.limits.memory_bytes);
  task_.Listen(this);
  StartScript();
}

void ChainReplay::StartScript() {
  const ResolvedLimits& limits = ledger().header().limits;
  deadline_.Start(limits.wall_ms + (2 * ReplayAllowance(limits)));
  turn_ = 0;
  task_.Deliver(ledger().header(), DeliveriesSoFar(ledger()), true, ReplayAllowance(limits) * 1000);
}

void ChainReplay::OnLog(LogLine /*log*/, int /*line*/) {
  End(TaskLoss{.failure = SessionLost("the task logged during replay")});
}

// The reason names only the script, since the details of a divergence could quote its secrets.
void ChainReplay::OnTurn(TurnReport report) {
  if (!done_) return;
  if (FindDivergence(ledger(), turn_, report)) {
    return End(TaskLoss{.failure = SessionLost(
                            "script " + std::to_string(ledger().header().session.value().script) +
                            " (" + ledger().header().run_id + ") does not do what it did before")});
  }
  if (++turn_ < ledger().turns().size()) return;
  for (const std::string& piece : ledger().scrubber().pieces()) secrets_->AddPiece(piece);
  task_.EndScript();
  if (script_ + 1 == chain_.size()) return End(std::nullopt);
  ++script_;
  StartScript();
}

void ChainReplay::OnLost(TaskLoss loss) {
  if (!done_) return;
  // A run that gets less memory than the session had fails alone.
  const bool asks_too_little =
      loss.failure.code == code::kMemoryLimit &&
      task_.memory_bytes() < chain_.back()->ledger().header().limits.memory_bytes;
  if (!loss.failure.resumable && !asks_too_little) loss.failure = SessionLost(loss.failure.message);
  loss.cpu_us = 0;
  End(std::move(loss));
}

void ChainReplay::End(std::optional<TaskLoss> loss) {
  const Done done = std::move(done_);
  Stop();
  if (done) done(std::move(loss));
}

void ChainReplay::Stop() {
  done_ = nullptr;
  deadline_.Stop();
  chain_.clear();
}

}  // namespace runsdk::internal
