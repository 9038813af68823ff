#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "checkpoint/session_state.h"

namespace runsdk::internal {

// The sessions of a runtime that has no store. Used only on the loop.
//
// An attempt shares its session's state instead of copying it. That is safe because SessionQueue
// lets nothing else change a session while one of its runs is under way.
class MemorySessions {
 public:
  struct Session {
    std::shared_ptr<SessionState> state{};
    ScriptChain chain{};
    std::string id{};
  };

  explicit MemorySessions(const SessionLimits& limits) : limits_(limits) {}

  // Returns the session, or one without a state if there is none.
  Session Find(const SessionKey& key) const;
  // Like Find, but creates the session if need be, and drops variables that have expired.
  Session Open(const SessionKey& key, Millis now);
  // Takes in the run of an attempt that has ended. `is_over` says that nobody can resume the run.
  void Absorb(const Journal& journal, bool is_over, Millis now);
  // Adds the journal that was absorbed last to its session's chain, if the session wants it.
  void Keep(Journal journal);

  bool Reset(const SessionKey& key);
  bool Remove(const SessionKey& key);
  std::vector<SessionSummary> List(const std::string& application, const SessionQuery& query) const;

 private:
  struct Entry : Session {
    int64_t bytes = 0;
    // The session's place in `by_use_`, unless it has expired since it was last used.
    std::optional<std::list<SessionKey>::iterator> place{};
  };

  void Touch(Entry& entry);
  void Weigh(Entry& entry);
  void Evict(Millis now);
  void ForgetExpired();

  SessionLimits limits_;
  std::map<SessionKey, Entry> sessions_;
  // The session that has been idle longest is first.
  std::list<SessionKey> by_use_;
  // The sessions that expired last. They are kept so that their next scripts can be told.
  std::list<SessionKey> expired_;
  int64_t bytes_ = 0;
};

}  // namespace runsdk::internal
