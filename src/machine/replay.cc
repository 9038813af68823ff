#include "machine/replay.h"

#include <algorithm>

#include "base/text/utf8.h"
#include "base/value/floats.h"

namespace runsdk::internal {
namespace {

std::string Describe(const Header& header, const std::vector<ScriptCall>& calls, size_t index) {
  if (index >= calls.size()) return "no call";
  if (calls[index].continues) return "a step of an iterator";
  const std::string_view args = calls[index].args.text();
  return header.functions[calls[index].function] + "(" +
         Excerpt(args.substr(1, args.size() - 2), 200) + ")";
}

// A journal of format 1 recorded each NaN with whatever bits V8 gave it.
bool IsAsRecorded(const Value& recorded, const Value& replayed) {
  return recorded == replayed || WithOneNaN(recorded) == replayed;
}

// Another version of runsdk may add other advice to the same message.
bool IsSameError(const Failure& recorded, const Failure& replayed) {
  const auto without_advice = [](std::string_view text) { return text.substr(0, text.find(". ")); };
  return without_advice(recorded.message) == without_advice(replayed.message);
}

Failure Diverged(const std::string& how, int line = 0) {
  return {.code = code::kReplayDiverged,
          .message = "the script does not do what it did before: " + how +
                     ". Nothing was changed; resume it with the version of runsdk that paused it",
          .line = line,
          .resumable = true};
}

}  // namespace

std::vector<Delivery> DeliveriesSoFar(const Ledger& ledger) {
  std::vector<Delivery> deliveries;
  deliveries.reserve(ledger.turns().size());
  for (const entry::Turn& turn : ledger.turns()) {
    deliveries.push_back(ledger.DeliveryOf(turn.kind, turn.time, turn.call));
    deliveries.back().seed = ledger.NewSeedAt(deliveries.size() - 1);
  }
  return deliveries;
}

std::optional<Failure> FindDivergence(const Ledger& ledger, size_t index,
                                      const TurnReport& replayed) {
  const TurnReport& recorded = ledger.turns()[index].report;
  if (recorded.thrown && !replayed.thrown) return Diverged("it did not throw");
  if (replayed.thrown &&
      (!recorded.thrown || !IsSameError(recorded.thrown->error, replayed.thrown->error)))
    return Diverged("it threw " + replayed.thrown->error.message, replayed.thrown->error.line);

  const auto [expected, actual] = std::ranges::mismatch(
      recorded.calls, replayed.calls, [](const ScriptCall& a, const ScriptCall& b) {
        return a.function == b.function && a.continues == b.continues && a.closes == b.closes &&
               IsAsRecorded(a.args, b.args);
      });
  if (expected != recorded.calls.end() || actual != replayed.calls.end()) {
    const auto at = static_cast<size_t>(expected - recorded.calls.begin());
    return Diverged("it made " + Describe(ledger.header(), replayed.calls, at) +
                        " where the journal has " + Describe(ledger.header(), recorded.calls, at),
                    actual != replayed.calls.end() ? actual->line : expected->line);
  }
  if (recorded.settled != replayed.settled || !IsAsRecorded(recorded.value, replayed.value)) {
    return Diverged("its result differs");
  }
  if (recorded.blocked != replayed.blocked) return Diverged("it waits for another call");
  if (recorded.wake_at != replayed.wake_at) return Diverged("its timers differ");
  return std::nullopt;
}

}  // namespace runsdk::internal
