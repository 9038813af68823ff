#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>

#include "base/model/records.h"
#include "machine/actions.h"
#include "machine/agenda.h"
#include "machine/receipt_writer.h"
#include "machine/recorder.h"

namespace runsdk::internal {

// The way of each call, from the script to its result on the agenda:
//
//   queued -> assessed -+- allow -> intent -> (durable) -> invoked -> finished
//      ^                +- deny  -> finished
//      +-- decided <----+- ask
//
// A call that changes an item is committed, and durable again, before it is finished.
// A preview records a step in place of an intent or a request, but for a read that is allowed.
class CallFlow {
 public:
  CallFlow(Recorder& recorder, Agenda& agenda, ReceiptWriter& receipts, const AttemptPlan& plan,
           Actions& actions);

  // Takes up the calls that the script has made since the last time.
  void AdmitNewCalls();
  // Assesses and invokes whatever can go.
  void Advance(Millis now);

  void OnAssessed(uint32_t call, const Assessment& assessment, Millis now);
  void AssessAgain(uint32_t call) {
    if (assessing_.erase(call) > 0) queued_.push_front(call);
  }
  void OnProgress(uint32_t call, Progress progress);
  // Gives a failure if the run must not go on.
  std::optional<Failure> OnInvoked(uint32_t call, const Invoked& invoked, Millis now);
  void Decide(const Agenda::Item& item, Millis now);
  void Expire(const Agenda::Item& item);
  // The store did not agree to an intent or a change, so its call is assessed again. Once the
  // attempt is `closed`, that is left to the next.
  void OnRefused(const Attachment& refused, bool closed, Millis now);
  // Finishes the calls whose changes the store has.
  void FinishCommitted(Millis now);

  // Only a read that is running.
  void CutShortIfGivenUp(uint32_t call, Millis now);
  // The script has its result, and no longer waits for what it was kept waiting for.
  void WithdrawPausedRequests(Millis now);

  // From now on nothing is assessed or invoked, and reads are given up. If the run has failed for
  // good, what has not started is withdrawn.
  void Halt(Millis now);
  void SignalWrites();
  // Fails the calls whose checks and rules have not answered.
  void AbandonAssessment(Millis now);
  // Stops waiting for the functions that still run.
  void AbandonRunning(Millis now);

  // A call is on its way that needs neither the script nor a person.
  bool busy() const { return !queued_.empty() || in_flight() > 0; }
  bool running() const { return !running_.empty(); }
  bool committing() const { return !committing_.empty(); }
  std::optional<uint32_t> oldest_running() const {
    return running() ? std::optional(*running_.begin()) : std::nullopt;
  }

 private:
  struct Cleared {
    AuthorizedCall call;
    Clearance clearance;
    // That of the function for which it was judged.
    Version version;
    int64_t position;
  };

  const CallState& state(uint32_t call) const { return recorder_.ledger().calls()[call]; }
  const FunctionTraits& traits(uint32_t call) const {
    return plan_.functions[state(call).made.function];
  }
  const std::string& NameOfCall(uint32_t call) const {
    return recorder_.ledger().FunctionOf(state(call));
  }
  size_t in_flight() const {
    return assessing_.size() + cleared_.size() + running_.size() + committing_.size();
  }
  Effect EffectOf(uint32_t call, const Assessment& assessment) const {
    return assessment.effect.value_or(traits(call).effect);
  }
  // Those of a call whose function ran, or stood in a preview.
  std::optional<std::vector<std::string>> LabelsOf(
      uint32_t call, const std::vector<std::string>& added = {}) const;
  Value IfChanged(uint32_t call, const Value& args) const;

  // The people who have said to try the call again, unless one of them has been revoked.
  std::vector<Decider> RetryAllowedBy(uint32_t call, const Assessment& assessment) const;
  bool MayRetryUnasked(uint32_t call, const Value& args) const;
  void OnThrew(uint32_t call, const Invoked& invoked, Millis now);
  void OnGaveUpWaiting(uint32_t call, const Failure& failure, Millis now);
  void OnReturned(uint32_t call, const Invoked& invoked, Millis now);
  void Clear(uint32_t call, const Assessment& assessment, const GateResult& gate_result,
             Millis now);
  void Simulate(uint32_t call, const Assessment& assessment, const GateResult& gate_result,
                Millis now);
  void Review(uint32_t call, const Assessment& assessment, const Judgment& terms, Millis now);
  // `asked` has its call, kind, arguments, effect, terms, policy and details.
  void Ask(entry::Asked asked, Millis now);
  void AskAboutDoubt(uint32_t call, const Judgment& judgment, Millis now);
  void AskAgain(uint32_t call, const Failure& misfit, Millis now);
  // `finished` needs no time.
  void Finish(entry::Finished finished, Millis now);
  void Stop(uint32_t call, bool started, Millis now);
  void Requeue(uint32_t call, Millis now);
  void Drop(uint32_t call, CallStatus status, Millis now);

  Recorder& recorder_;
  Agenda& agenda_;
  ReceiptWriter& receipts_;
  const AttemptPlan& plan_;
  Actions& actions_;
  uint32_t admitted_ = 0;
  std::deque<uint32_t> queued_;
  std::set<uint32_t> assessing_;
  // Their intent is in the journal, but perhaps not yet in the store.
  std::deque<Cleared> cleared_;
  std::set<uint32_t> running_;
  // Where in the journal the change of each is.
  std::map<uint32_t, int64_t> committing_;
  // The function of each has timed out and may still be running, so only a person can retry it.
  std::set<uint32_t> overdue_;
  bool halted_ = false;
  bool signalled_ = false;
};

}  // namespace runsdk::internal
