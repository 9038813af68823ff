#pragma once

// The state of a session, which is computed from the journals of its runs. A run never writes to
// its session: whoever next uses the session absorbs what the run's journal says. So no crash can
// leave a session and its runs in disagreement.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/journal.h"

namespace runsdk::internal {

// The most writes that a session remembers. Past that, it refuses further scripts.
inline constexpr size_t kMaxRememberedWrites = 50'000;

struct SessionKey {
  std::string application{};
  std::string scope{};
  std::string principal{};
  std::string name{};

  auto operator<=>(const SessionKey&) const = default;
};
RUNSDK_STRUCT(SessionKey, application, scope, principal, name)

// `header` must have a session.
SessionKey SessionOf(const Header& header);

// The result of a write, with what must go with it into a run that reuses it.
struct RecordedResult {
  // Returns nullopt unless the call took effect and its result could be recorded.
  static std::optional<RecordedResult> Of(const Ledger& ledger, uint32_t call);

  Value value{};
  std::vector<std::string> labels{};
  // The secrets of the write's run that the value contains.
  entry::Secrets secrets{};
  // Set for an iterator, whose value has all the items so far. See entry::Finished::more.
  std::optional<bool> more{};
};

struct RememberedWrite : SessionWrite {
  CallOfRun id() const { return {.run_id = run_id, .call = call}; }

  // See WriteDigests.
  std::vector<std::string> digests{};
  // The call gave an error, and may have taken effect all the same.
  std::optional<bool> failed{};
  // A script that completed has matched the write. It is kept while its run can go on, since
  // absorbing that run again would otherwise bring it back.
  bool used = false;
  // The write's run has ended.
  bool is_final = false;
  // Set only if the result is at hand. It is stored in its run's journal and nowhere else.
  std::optional<RecordedResult> result{};
};
RUNSDK_STRUCT(RememberedWrite, run_id, call, function, state, request_id, digests, used, is_final,
              failed)

// What one run means to its session, so far.
struct ScriptRecord {
  static ScriptRecord Of(const Journal& journal);

  std::string run_id{};
  std::optional<Millis> ended_at{};
  SessionChange change = SessionChange::kPending;
  // The chain with this run at its end.
  ScriptChainEnd chain{};
  VariableChanges variables{};
  std::vector<std::string> labels{};
  // Empty once the run has completed.
  std::vector<RememberedWrite> writes{};
  // Once the run has completed: the remembered writes that it matched.
  std::vector<CallOfRun> matched{};
};

// Returns the chain that has the run of `journal` at its end.
ScriptChainEnd ChainThrough(const Journal& journal);

struct SessionState {
  // Takes in what a run has done. A run may be absorbed any number of times until it has ended.
  void Absorb(const ScriptRecord& record);
  // Makes `header` the session's next script, and gives it the session's labels.
  void Begin(Header& header);
  void ExpireIfIdle(const SessionLimits& limits, Millis now);
  // Like DropVariables, and tells the next script's outcome.
  void Expire();
  void DropVariables();

  SessionSummary Summary(std::string id) const;

  SessionKey key{};
  int64_t scripts = 0;
  // When the last script started, and when a script last started or ended.
  Millis used_at = 0;
  Millis active_at = 0;
  ScriptChainEnd chain{};
  // The number of the first script that can be in the chain.
  int64_t first_script = 1;
  // The one run that may extend the chain: the last to start, until it has ended.
  std::string latest{};
  bool expired = false;
  // The type of each variable, as last reported. Only the checker uses these.
  std::map<std::string, std::string> variables{};
  bool has_unlisted_variables = false;
  std::vector<std::string> labels{};
  std::vector<RememberedWrite> writes{};
  // In a store: the RunRow::tip at which each run that has not ended was last absorbed.
  std::map<std::string, int64_t> absorbed{};
};
RUNSDK_STRUCT(SessionState, key, scripts, used_at, active_at, chain, first_script, latest, expired,
              variables, has_unlisted_variables, labels, writes, absorbed)

}  // namespace runsdk::internal
