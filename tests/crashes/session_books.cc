#include "crashes/session_books.h"

#include <algorithm>

namespace runsdk::test::crashes {

void NoteStartInSession(World& world, const internal::Header& header) {
  SessionTruth& session = world.session.value();
  const internal::SessionPlace& place = header.session.value();
  Require(place.follows.run_id == (session.chain.empty() ? "" : session.chain.back()),
          header.run_id + " does not follow the last script that was kept");
  if (!session.chain.empty()) ++world.tally.followed_scripts;
  session.started.push_back(header.run_id);
  Require(place.script == std::ssize(session.started), "two scripts have one number");
  Require(std::ranges::is_permutation(header.labels.value(), session.started),
          header.run_id + " lacks a label of an earlier script");
}

void NoteEndInSession(World& world, const internal::Append& append) {
  SessionTruth& session = world.session.value();
  const std::string& run_id = append.caller.run_id;
  const bool has_ended = append.status == Status::kCompleted || append.status == Status::kFailed;
  if (!has_ended || !session.ended.insert(run_id).second) return;
  const bool is_kept = append.text.find(R"("session":"kept")") != std::string::npos;
  const bool is_latest = session.started.back() == run_id;
  Require(!is_kept || is_latest, run_id + " moved the pointer after a later script had started");
  Require(is_kept || !is_latest || append.status != Status::kCompleted,
          run_id + " completed in its turn, and left the pointer");
  if (is_kept) session.chain.push_back(run_id);
  if (!is_latest) ++world.tally.superseded_scripts;
}

void CheckSession(World& world) {
  internal::StoredSessions& sessions = world.observer.sessions;
  const auto state =
      sessions
          .Load({.application = "default", .principal = kPrincipal, .name = kSession},
                internal::StoredSessions::Use::kRead)
          .state;
  std::vector<std::string> chain;
  if (!state->chain.run_id.empty()) {
    for (const auto& journal : sessions.LoadChain(state->chain.run_id))
      chain.push_back(journal->ledger().header().run_id);
  }
  Require(chain == world.session.value().chain, "the session's pointer is at the wrong script");

  for (const auto& [run_id, run] : world.runs) {
    if (world.observer.reads.Describe(run_id, {}).outcome.completed()) continue;
    for (const auto& [call, truth] : run.calls) {
      // A later script that made the same call again may have used the memory up.
      const auto has_made_it = [&](const auto& other) {
        return other.first != run_id && other.second.calls.contains(call);
      };
      Require(truth.effects == 0 || std::ranges::any_of(world.runs, has_made_it) ||
                  std::ranges::count(state->writes, internal::CallOfRun{run_id, call},
                                     &internal::RememberedWrite::id) > 0,
              "the session has forgotten a write of " + run_id);
    }
  }
}

}  // namespace runsdk::test::crashes
