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
#include "machine/repeats.h"
#include "machine/retry.h"

namespace runsdk::internal {

// Takes each call from the script to its result on the agenda:
//
//   queued -> assessed -+- allow -> intent -> (durable) -> invoked -> finished
//      ^                +- deny  -> finished
//      +-- decided <----+- ask
//
// A call that changes an item finishes only once that change is durable too. A preview records a
// step instead of an intent or a request, except for an allowed read, which really runs.
class CallFlow {
 public:
  CallFlow(Recorder& recorder, Agenda& agenda, ReceiptWriter& receipts, const AttemptConfig& config,
           Actions& actions);

  // Queues the calls that the script has made since this was last called.
  void AdmitNewCalls();
  // Assesses and invokes every call that is ready.
  void Advance(Millis now);

  // Returns a failure if the run must not continue.
  std::optional<Failure> OnAssessed(uint32_t call, const Assessment& assessment, Millis now);
  void AssessAgain(uint32_t call) {
    if (assessing_.erase(call) > 0) queued_.push_front(call);
  }
  void OnProgress(uint32_t call, Progress progress);
  // Returns a failure if the run must not continue.
  std::optional<Failure> OnInvoked(uint32_t call, const Invoked& invoked, Millis now);
  void Decide(const Agenda::Item& item, Millis now);
  void Expire(const Agenda::Item& item);
  // Handles the store's refusal of an intent or an item change, by assessing the call again. If the
  // attempt is already `closed`, the next attempt does that.
  void OnRefused(const Attachment& refused, bool closed, Millis now);
  // Finishes the call with the result of an earlier attempt's try, unless the call has moved on.
  void TakeLateResult(const LateResult& result, Millis now);
  // Finishes the calls whose item changes are now durable.
  void FinishCommitted(Millis now);

  // Cancels `call` if it is a running read that the script has aborted.
  void CutShortIfGivenUp(uint32_t call, Millis now);
  // Called once the script has returned. Withdraws the requests that were open at a pause, since
  // the script no longer waits for them.
  void WithdrawPausedRequests(Millis now);

  // Stops assessing and invoking, and abandons running reads. If the run has failed permanently,
  // the calls that have not started are withdrawn.
  void Halt(Millis now);
  // From now on, the changes of transactional functions are not made.
  void DiscardChanges() { is_outdated_ = true; }
  void SignalWrites();
  // Gives checks and rules their whole time to answer, from now.
  void WatchAssessments();
  // Fails the calls whose checks and rules have not answered.
  void AbandonAssessment(Millis now);
  // Stops waiting for the functions that still run.
  void AbandonRunning(Millis now);

  // Whether the call is being assessed, is about to start, or is running.
  bool IsUnderWay(uint32_t call) const;
  // Whether any call can make progress without the script or a person.
  bool busy() const { return !queued_.empty() || in_flight() > 0; }
  const Retry& retry() const { return retry_; }
  bool running() const { return !running_.empty(); }
  bool committing() const { return !committing_.empty(); }
  std::optional<uint32_t> oldest_running() const {
    return running() ? std::optional(*running_.begin()) : std::nullopt;
  }

 private:
  struct Authorized {
    AuthorizedCall call;
    Preconditions preconditions;
    // The version of the function that the call was judged for.
    Version version;
    int64_t position;
  };

  const CallState& state(uint32_t call) const { return recorder_.ledger().calls()[call]; }
  const FunctionTraits& traits(uint32_t call) const {
    return config_.functions[state(call).made.function];
  }
  const std::string& NameOfCall(uint32_t call) const {
    return recorder_.ledger().FunctionOf(state(call));
  }
  size_t in_flight() const {
    return assessing_.size() + authorized_.size() + running_.size() + committing_.size();
  }
  Effect EffectOf(uint32_t call, const Assessment& assessment) const {
    return assessment.effect.value_or(traits(call).effect);
  }
  // The labels for a call's result, real or simulated: its function's own, plus `added`.
  std::optional<std::vector<std::string>> LabelsOf(
      uint32_t call, const std::vector<std::string>& added = {}) const;
  Value IfChanged(uint32_t call, const Value& args) const;

  // The people who decided to retry the call. Empty if any of them has since been revoked.
  std::vector<Decider> RetryAllowedBy(uint32_t call, const Assessment& assessment) const;
  bool MayRetryUnasked(uint32_t call, const Value& args) const;
  // Whether the call is a write that the session could remember of another run.
  bool MayRepeat(uint32_t call, const Assessment& assessment) const;
  std::optional<Failure> JudgeInRetry(uint32_t call, const Assessment& assessment, Millis now);
  void Judge(uint32_t call, const Assessment& assessment, Millis now);
  void OnThrew(uint32_t call, const Invoked& invoked, Millis now);
  void OnGaveUpWaiting(uint32_t call, const Failure& failure, Millis now);
  void OnReturned(uint32_t call, const Invoked& invoked, Millis now);
  void RecordIntent(uint32_t call, const Assessment& assessment, const GateResult& gate_result,
                    Millis now);
  void Simulate(uint32_t call, const Assessment& assessment, const GateResult& gate_result,
                Millis now);
  void Review(uint32_t call, const Assessment& assessment, const Judgment& terms, Millis now);
  // Opens a request. The caller sets the call, kind, arguments, effect, terms, policy and details.
  void Ask(entry::Asked asked, Millis now);
  void AskAboutUnknownOutcome(uint32_t call, const Judgment& judgment, Millis now);
  void AskAgain(uint32_t call, const std::string& problem, const Failure& misfit, Millis now);
  // Sets `finished.time` itself.
  void Finish(entry::Finished finished, Millis now);
  void Stop(uint32_t call, bool started, Millis now);
  void Requeue(uint32_t call, Millis now);
  void Drop(uint32_t call, CallStatus status, Millis now);

  Recorder& recorder_;
  Agenda& agenda_;
  ReceiptWriter& receipts_;
  const AttemptConfig& config_;
  Actions& actions_;
  Repeats repeats_;
  Retry retry_;
  uint32_t admitted_ = 0;
  std::deque<uint32_t> queued_;
  std::set<uint32_t> assessing_;
  // Authorized calls whose intent is in the journal, but perhaps not yet in the store.
  std::deque<Authorized> authorized_;
  std::set<uint32_t> running_;
  // The journal offset of each call's item change, until it is durable.
  std::map<uint32_t, int64_t> committing_;
  // Calls whose function timed out and may still be running, so only a person may retry them.
  std::set<uint32_t> overdue_;
  bool has_stored_run_ = false;
  bool is_outdated_ = false;
  bool halted_ = false;
  bool signalled_ = false;
};

}  // namespace runsdk::internal
