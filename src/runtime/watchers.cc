#include "runtime/watchers.h"

#include <utility>

#include "runtime/setup.h"

namespace runsdk::internal {

void Watchers::Add(const std::string& run_id, WatchOptions options, Callback<Outcome> done) {
  const auto watch = watches_.emplace(watches_.end());
  watch->reading = {.run_id = run_id, .access = {.scope = options.scope}, .after = options.after};
  watch->options = std::move(options);
  watch->done = std::move(done);
  watch->timer.emplace(services_.loop, [this, watch] { Look(watch); });
  Look(watch);
}

void Watchers::Look(Place watch) {
  services_.UseStore<std::optional<Outcome>>(
      watch->options.scope.value_or(""),
      [watch](Stored& stored) {
        return stored.reads.ReadOn(watch->reading, watch->options.follow);
      },
      [this, watch](Result<std::optional<Outcome>> last) { OnLooked(watch, std::move(last)); });
}

void Watchers::OnLooked(Place watch, Result<std::optional<Outcome>> last) {
  static constexpr Millis kLookMs = 100;
  if (auto& journal = watch->reading.journal; journal && last.ok()) {
    for (const JournalEvents::Item& item : std::exchange(journal->journal_events().kept(), {})) {
      if (watch->options.on_event) Tell(watch->options.on_event, item.event);
    }
  }
  const bool goes_on = last.ok() && !last.value();
  if (goes_on && !closing_ && !watch->options.stop.stop_requested())
    return watch->timer->Start(kLookMs);
  const Callback<Outcome> done = std::move(watch->done);
  watches_.erase(watch);
  done(Result<Outcome>::Of([&] {
    if (!goes_on) return std::move(*last.value());
    if (closing_) throw Error(code::kRuntimeClosed, "the runtime was closed");
    throw Error(code::kCancelled, "the watching was stopped");
  }));
}

}  // namespace runsdk::internal
