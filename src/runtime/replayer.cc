#include "runtime/replayer.h"

#include <utility>

#include "base/model/limits.h"
#include "machine/replay.h"
#include "runtime/run_functions.h"

namespace runsdk::internal {

Replayer::Replayer(Services& services, Held held, AttemptOptions setting,
                   std::function<void(ReplayReport)> done)
    : services_(services),
      journal_(std::move(held.journal)),
      options_(std::move(setting)),
      done_(std::move(done)),
      report_{.run_id = journal_.ledger().header().run_id},
      source_(services, std::move(held.earlier)),
      deadline_(services.loop,
                [this] {
                  End(Exceeded(journal_.ledger().header().limits, &ResolvedLimits::wall_ms,
                               "the replay"));
                }),
      restart_(services.loop, [this] { Start(); }) {}

void Replayer::Start() {
  const Ledger& ledger = journal_.ledger();
  if (ledger.turns().empty() && (!ledger.header().session || ledger.ended()))
    return End(std::nullopt);
  const auto replay = [this, &ledger](bool /*parked*/) {
    if (ledger.turns().empty()) return End(std::nullopt);
    const ResolvedLimits& limits = ledger.header().limits;
    deadline_.Start(limits.wall_ms + (2 * ReplayAllowance(limits)));
    source_.task()->Listen(this);
    source_.task()->Deliver(ledger.header(), DeliveriesSoFar(ledger), true,
                            ReplayAllowance(limits) * 1000);
  };
  source_.Acquire(ledger.shared_header(), "", replay,
                  [this](const TaskLoss& loss) { OnLost(loss); });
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
  if (++report_.turns == std::ssize(journal_.ledger().turns())) CheckOpenCalls();
}

void Replayer::CheckOpenCalls() {
  const Ledger& ledger = journal_.ledger();
  if (!options_.functions || ledger.failure()) return End(std::nullopt);
  const RunFunctions today(ledger, *options_.functions);
  for (const uint32_t call : ledger.open_calls()) {
    const CallState& state = ledger.calls()[call];
    const std::string& name = ledger.FunctionOf(state);
    const auto function = today.Find(name).function;
    if (!function && name != kImportFunction) return End(MissingFunction(name));
    if (!function || state.Checked().is_undefined()) continue;
    ++*unchecked_;
    const CallFacts facts{.header = ledger.shared_header(),
                          .context = options_.context,
                          .function = function,
                          .index = call,
                          .made = state.Wanted(),
                          .checked = state.Checked(),
                          .labels = ledger.labels()};
    services_.invoker.Check(std::make_shared<const CallContext>(services_.loop, facts),
                            [this, call, alive = std::weak_ptr(unchecked_)](const auto& checked) {
                              if (!alive.expired()) OnChecked(call, checked);
                            });
  }
  if (*unchecked_ == 0) End(std::nullopt);
}

void Replayer::OnChecked(uint32_t call, const std::variant<Value, Failure>& checked) {
  const CallState& state = journal_.ledger().calls()[call];
  Failure failure{.code = code::kInvalidArguments,
                  .message = journal_.ledger().FunctionOf(state) +
                             ": its arguments now come out otherwise, so it would ask again"};
  if (const auto* refusal = std::get_if<Failure>(&checked)) {
    failure = *refusal;
  } else if (std::get<Value>(checked) == state.Checked()) {
    if (--*unchecked_ == 0) End(std::nullopt);
    return;
  }
  failure.message = "an open call no longer fits its function. " + failure.message;
  failure.line = state.made.line;
  End(failure);
}

void Replayer::OnLost(TaskLoss loss) {
  if (!loss.evicted) return End(loss.failure);
  // Once the open calls are being checked, the task has done its part.
  if (*unchecked_ > 0) return;
  deadline_.Stop();
  report_.turns = report_.calls = 0;
  restart_.Start(0);
}

void Replayer::End(std::optional<Failure> failure) {
  if (!done_) return;
  restart_.Stop();
  source_.Release();
  if (failure) report_.error = journal_.ledger().Scrub(std::move(*failure));
  services_.loop.Post([done = std::exchange(done_, nullptr), report = report_] { done(report); });
}

}  // namespace runsdk::internal
