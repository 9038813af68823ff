#include "checkpoint/earlier_tries.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/model/arguments.h"
#include "base/text/encoding.h"

namespace runsdk::internal {
namespace {

bool HasResultToReuse(const CallState& call) {
  return call.status == CallStatus::kSucceeded && call.finished_at != 0 && !call.more;
}

// A call that was never judged does not count, since a retry may have been refused at it.
bool IsTriedWrite(const CallState& call) {
  return call.effect != Effect::kRead &&
         (call.intents > 0 || call.requests_made > 0 || call.status == CallStatus::kDenied);
}

// Returns the writes that took effect. It also returns each read with a note that such a write
// replaced: the function has tied the two together, and a new read would show the script its own
// write.
std::set<uint32_t> ResultsToReuse(const Ledger& ledger) {
  std::set<uint32_t> reused;
  std::set<std::string_view> written_notes;
  const auto is_written = [&](const std::string& key) { return written_notes.contains(key); };
  for (auto index = static_cast<uint32_t>(ledger.calls().size()); index-- > 0;) {
    const CallState& call = ledger.calls()[index];
    const auto notes = call.notes | std::views::keys;
    if (call.MayHaveTakenEffect() && !HasResultToReuse(call)) {
      throw Error(code::kAlreadyDone, "the run " + ledger.header().run_id +
                                          " cannot be tried again, since its call of " +
                                          ledger.FunctionOf(call) +
                                          " may have taken effect and has no result to reuse");
    }
    if (call.MayHaveTakenEffect()) {
      reused.insert(index);
      written_notes.insert(notes.begin(), notes.end());
    } else if (!call.reused && HasResultToReuse(call) && std::ranges::any_of(notes, is_written)) {
      reused.insert(index);
    }
  }
  return reused;
}

// Returns the turns up to the one that made `call`.
std::span<const entry::Turn> TurnsThrough(const Ledger& ledger, uint32_t call) {
  size_t turns = 0;
  for (size_t calls = 0; turns < ledger.turns().size() && calls <= call; ++turns)
    calls += ledger.turns()[turns].report.calls.size();
  return std::span(ledger.turns()).first(turns);
}

}  // namespace

EarlierTries EarlierTriesOf(const Ledger& ledger) {
  EarlierTries tries = ledger.header().earlier.value_or(EarlierTries());
  std::set<uint32_t> reused = ResultsToReuse(ledger);
  if (!reused.empty()) {
    const auto turns = TurnsThrough(ledger, *reused.rbegin());
    for (size_t i = tries.times.size(); i < turns.size(); ++i) tries.times.push_back(turns[i].time);
    // A later write may have been made in place of one that failed, so that one must fail again.
    for (const entry::Turn& turn : turns) {
      if (turn.kind != Delivery::Kind::kResult) continue;
      const CallState& call = ledger.calls()[turn.call];
      if (IsTriedWrite(call) && call.error) reused.insert(turn.call);
    }
  }
  std::set<std::string> undone(tries.undone.begin(), tries.undone.end());
  std::set<std::string> secrets(tries.secrets.begin(), tries.secrets.end());
  for (uint32_t index = 0; index < ledger.calls().size(); ++index) {
    const CallState& call = ledger.calls()[index];
    if (call.reused || !(reused.contains(index) || IsTriedWrite(call))) continue;
    std::string digest = CallDigest(ledger.FunctionOf(call), call.made.args);
    if (!reused.contains(index)) {
      undone.insert(std::move(digest));
      continue;
    }
    tries.calls.push_back({.id = {.run_id = ledger.header().run_id, .call = index},
                           .function = ledger.FunctionOf(call),
                           .digest = std::move(digest),
                           .writes = call.MayHaveTakenEffect(),
                           .value = call.value,
                           .error = call.error,
                           .labels = call.labels,
                           .notes = call.notes});
    const Value result = Value::Array({call.value, call.error});
    for (const std::string_view piece : ledger.scrubber().PiecesIn(result.text()))
      secrets.insert(ToHex(piece));
  }
  tries.undone.assign(undone.begin(), undone.end());
  tries.secrets.assign(secrets.begin(), secrets.end());
  return tries;
}

}  // namespace runsdk::internal
