#pragma once

#include <memory>
#include <string>

#include "runtime/runner.h"
#include "runtime/session/session_queue.h"

namespace runsdk::internal {

// Starts the scripts of sessions, each in its turn, and looks after sessions in the store or in
// memory. Used only on the loop.
class SessionRunner {
 public:
  SessionRunner(Services& services, Runner& runner)
      : services_(services), runner_(runner), queue_(services.loop), callers_(services.loop) {}

  // `header` lacks only its place in the session.
  void Run(Header header, std::string idempotency_key, AttemptOptions setting,
           Callback<Outcome> done);
  void ResumeHeld(Held held, std::string continuation, const AttemptOptions& setting,
                  Callback<Outcome> done);

  // Gives a copy of the session as its next script would find it, or one without a state.
  void Read(const SessionKey& key, const Callback<MemorySessions::Session>& done);
  void Describe(const SessionKey& key, const Callback<SessionInfo>& done);
  void List(const SessionQuery& query, const Callback<std::vector<SessionSummary>>& done);
  void Reset(const SessionKey& key, bool remove, const Callback<bool>& done);
  void InOrder(const SessionKey& key, const Callback<std::shared_ptr<void>>& next);

  void Close();
  bool idle() const { return queue_.idle() && callers_.idle(); }

 private:
  struct NewScript {
    Header header;
    std::string idempotency_key;
    AttemptOptions setting;
    Callback<Outcome> done;
    // How long to wait before asking again, if another process is running a script of the session.
    Millis patience_ms = 10;
  };

  // Calls `start` in the session's turn, with a callback that ends the turn.
  void InTurn(const SessionKey& key, const AttemptOptions& setting, Outcome unstarted,
              Callback<Outcome> done, std::function<void(Callback<Outcome>)> start);
  Failure WhyAbandoned(const AttemptOptions& setting) const;
  void StartInMemory(NewScript& script);
  void StartInStore(const std::shared_ptr<NewScript>& script);
  void OnLoaded(const std::shared_ptr<NewScript>& script, StoredSessions::Seen seen);

  Services& services_;
  Runner& runner_;
  SessionQueue queue_;
  // The callers of InOrder.
  SessionQueue callers_;
  bool closing_ = false;
};

}  // namespace runsdk::internal
