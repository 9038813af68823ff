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

// A read is reused if a later write of the run replaced one of its notes. The function has then
// tied the write to that read, and a new read would show the script its own write.
std::set<uint32_t> CallsToReuse(const Ledger& ledger) {
  std::set<uint32_t> reused;
  std::set<std::string_view> written_notes;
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
    } else if (!call.reused && HasResultToReuse(call) &&
               std::ranges::any_of(notes,
                                   [&](const auto& key) { return written_notes.contains(key); })) {
      reused.insert(index);
    }
  }
  return reused;
}

// Adds the times of the turns up to the one that made `call`.
void AddTimes(const Ledger& ledger, uint32_t call, std::vector<Millis>& times) {
  size_t calls = 0;
  for (size_t turn = 0; turn < ledger.turns().size() && calls <= call; ++turn) {
    if (turn == times.size()) times.push_back(ledger.turns()[turn].time);
    calls += ledger.turns()[turn].report.calls.size();
  }
}

}  // namespace

EarlierTries EarlierTriesOf(const Ledger& ledger) {
  EarlierTries tries = ledger.header().earlier.value_or(EarlierTries());
  const std::set<uint32_t> reused = CallsToReuse(ledger);
  std::set<std::string> undone(tries.undone.begin(), tries.undone.end());
  std::set<std::string> secrets(tries.secrets.begin(), tries.secrets.end());
  for (uint32_t index = 0; index < ledger.calls().size(); ++index) {
    const CallState& call = ledger.calls()[index];
    if (call.effect == Effect::kRead && !reused.contains(index)) continue;
    std::string digest = CallDigest(ledger.FunctionOf(call), call.made.args);
    if (!reused.contains(index)) {
      // A call that was never judged may be one that a retry was refused at.
      if (call.intents > 0 || call.requests_made > 0 || call.status == CallStatus::kDenied)
        undone.insert(std::move(digest));
      continue;
    }
    tries.calls.push_back({.id = {.run_id = ledger.header().run_id, .call = index},
                           .function = ledger.FunctionOf(call),
                           .digest = std::move(digest),
                           .writes = call.MayHaveTakenEffect(),
                           .value = call.value,
                           .labels = call.labels,
                           .notes = call.notes});
    for (const std::string_view piece : ledger.scrubber().PiecesIn(call.value.text()))
      secrets.insert(ToHex(piece));
  }
  if (!reused.empty()) AddTimes(ledger, *reused.rbegin(), tries.times);
  tries.undone.assign(undone.begin(), undone.end());
  tries.secrets.assign(secrets.begin(), secrets.end());
  return tries;
}

}  // namespace runsdk::internal
