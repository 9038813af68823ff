#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/model/records.h"
#include "checkpoint/entries.h"
#include "checkpoint/preview.h"

namespace runsdk::internal {

// The progress of an iterator, which is kept with the call that started it.
struct IteratorState {
  // The calls that gave its batches, and the number of their items.
  std::vector<uint32_t> batches{};
  int64_t items = 0;
  // Its last batch said that more may follow, and the script has made no call for it since.
  bool may_continue = false;
};

// Everything that the journal says about one call.
struct CallState {
  ScriptCall made{};
  // The arguments as last checked.
  Value args{};
  // Once the call is closed: `args` with secrets redacted. Every later outcome lists the call, and
  // must not read its arguments again.
  Value shown_args{};
  CallStatus status = CallStatus::kQueued;
  // Set by the call's intent.
  std::optional<Effect> effect{};

  // The id of the call's open request, and whether the run has paused while it was open.
  std::string request{};
  bool request_saw_pause = false;
  int requests_made = 0;
  // The id of the call's last approval request.
  std::string last_approval{};
  // The arguments that approvers have substituted, in order. The last edit applies.
  std::vector<Value> edits{};
  // If there have been edits, the checked arguments before the first.
  Value unedited{};
  // If the plan has this call: its arguments as checked during the preview.
  Value planned_args{};
  CallHistory history{};
  // The call's last intent, and how many of its intents the store has not refused.
  entry::Intent intent{};
  int intents = 0;
  // The approver requirements that the call last had to meet.
  std::vector<Approvers> approvers{};
  Question question{};
  std::vector<Answered> answers{};
  // See Call::Keep.
  Value kept{};

  // How many tries of the call ended with an unknown outcome.
  int doubts = 0;
  // The people who decided to retry after the last unknown outcome.
  std::vector<Decider> retry_allowed_by{};

  // The call has a result that has not yet been delivered to the script.
  bool deliverable = false;
  Millis finished_at = 0;
  Value value{};
  std::optional<Failure> error{};
  std::vector<std::string> labels{};
  Notes notes{};
  // The call's result, while its item changes wait for the store's confirmation.
  std::optional<entry::Finished> committed{};
  bool changed_items = false;
  // The runtime made this call to conclude the run. The script does not see it.
  bool concludes = false;
  // For such a call: the functions that made the notes which it acts on.
  std::set<uint32_t> concludes_for{};
  bool given_up = false;
  // See entry::Repeated.
  std::optional<CallOfRun> repeats{};
  bool reused = false;
  // See entry::Finished::more.
  std::optional<bool> more{};
  IteratorState iterator{};

  bool open() const { return status <= CallStatus::kRunning; }
  // The function threw an error that says that its effect may have happened all the same.
  bool HasFailedMidway() const;
  // Whether the call is a write that took effect in this run, or may have, or still may.
  bool MayHaveTakenEffect() const;
  // What an earlier check returned for the current arguments. Undefined if they were never checked.
  Value Checked() const {
    if (history.approval) return history.approval->args;
    if (!edits.empty()) return {};
    return requests_made > 0 || intents > 0 ? args : planned_args;
  }
  // The call to check and make: the script's call, with the last edit applied.
  ScriptCall Wanted() const {
    return {.function = made.function,
            .args = edits.empty() ? made.args : edits.back(),
            .line = made.line};
  }
};

// A step of a plan that is not a read.
struct PlannedWrite {
  uint32_t call = 0;
  std::string function{};
  Value args{};
};

// The state of a run, computed from its journal. Live and loaded runs both go through Apply, so
// they cannot differ.
class Ledger {
 public:
  explicit Ledger(Header header) : header_(std::make_shared<const Header>(std::move(header))) {
    history_.previewing = header_->preview;
    ResetLabels();
  }

  // Throws std::logic_error if the entry is not valid in the current state.
  void Apply(const entry::Any& entry);

  const Header& header() const { return *header_; }
  const std::shared_ptr<const Header>& shared_header() const { return header_; }
  const std::vector<entry::Turn>& turns() const { return turns_; }
  const std::vector<CallState>& calls() const { return calls_; }
  // The indexes of the functions that have been called, in a preview too.
  const std::set<uint32_t>& called_functions() const { return called_functions_; }
  const std::set<uint32_t>& open_calls() const { return open_calls_; }
  const std::map<std::string, RequestStanding>& requests() const { return requests_; }
  // Maps the id of each open request to its call's index, or to kPlanCall.
  const std::map<std::string, uint32_t>& open_requests() const { return open_requests_; }
  // Whether a script may now ask for more items from the iterator that this call started.
  bool MayContinue(uint32_t call) const {
    return call < calls_.size() && calls_[call].iterator.may_continue;
  }
  // The array of all the items so far of the iterator that this call started.
  Value ItemsOf(uint32_t call) const;
  // Whether this is the latest try of its call, and nobody knows yet how it ended.
  bool Awaits(const TryOfCall& made) const;
  // A log of request ids, with one element each time that a request opens or changes.
  const std::vector<std::string>& request_changes() const { return request_changes_; }

  // The run's labels, in the order in which it acquired them.
  const std::vector<LabelOrigin>& labels() const { return labels_; }
  // The labels of all that the run's outcome may show, sorted.
  std::vector<std::string> AllLabels() const;
  Notes NotesFrom(const std::string& prefix, size_t limit) const;
  // The next concluding function that has notes and has not been called.
  std::optional<Conclusion> NextConclusion() const;
  // The error of the last concluding call, if it failed.
  std::optional<Failure> FailureToConclude() const;

  const RunHistory& history() const { return history_; }
  const Preview& preview() const { return preview_; }
  bool awaits_plan() const { return !plan_request_.empty(); }
  const std::vector<PlannedWrite>& planned_writes() const { return planned_writes_; }
  const Scrubber& scrubber() const { return scrubber_; }
  // Redacts from `text` every secret that the run has seen.
  std::string Scrub(std::string text) const { return scrubber_.Scrub(std::move(text)); }
  Failure Scrub(Failure failure) const;
  // Prepares a run's failure for the application: redacts secrets and, if a limit was hit, lists
  // the writes made so far.
  Failure Shown(Failure failure) const;
  const std::string& FunctionOf(const CallState& call) const {
    return header_->functions[call.made.function];
  }

  Status status() const { return status_; }
  int64_t pauses() const { return pauses_; }
  const std::string& forked_from() const { return forked_from_; }
  // Whether the journal holds only its header.
  bool untried() const { return untried_; }
  bool ended() const { return ended_at_.has_value(); }
  std::optional<Millis> ended_at() const { return ended_at_; }
  // See entry::Failed::threw.
  bool threw() const { return threw_; }
  SessionChange session_change() const { return session_change_; }
  // What the script last reported of its session's variables, with secrets redacted.
  VariableChanges ShownVariables() const;
  // Set once the run has failed permanently.
  const std::optional<Failure>& failure() const { return failure_; }
  bool settled() const { return result_.has_value(); }
  Millis clock() const { return turns_.empty() ? header_->started_at : turns_.back().time; }
  // When the script's next timer is due, by the real clock.
  std::optional<Millis> next_timer() const {
    if (turns_.empty() || !turns_.back().report.wake_at) return std::nullopt;
    return *turns_.back().report.wake_at + clock_lag_;
  }
  // The synchronous call that the script is blocked in, if any.
  std::optional<uint32_t> awaited_call() const {
    if (turns_.empty() || !turns_.back().report.blocked) return std::nullopt;
    return static_cast<uint32_t>(calls_.size() - 1);
  }
  // The time of the next timer or request expiry.
  std::optional<Millis> wake_at() const;
  int64_t cpu_us() const { return cpu_us_; }
  int64_t log_bytes() const { return log_bytes_; }
  int64_t expansion_bytes() const { return expansion_bytes_; }
  int64_t reports() const { return reports_; }
  int64_t timers_fired() const { return timers_fired_; }

  Delivery DeliveryOf(Delivery::Kind kind, Millis time, uint32_t call) const;
  // The seed that a fork set for the turn at this index, or empty.
  std::string NewSeedAt(size_t turn) const { return seeds_.contains(turn) ? seeds_.at(turn) : ""; }
  // Fills in the fields of `request` that come from the run and from `terms`.
  Request Complete(Request request, const Judgment& terms, Millis time) const;
  CallRecord RecordOf(uint32_t call) const;
  Outcome ToOutcome() const;
  RunOutline ToOutline() const;
  // Drops the application's exceptions, which a ledger that was loaded would not have.
  void ForgetCauses();

 private:
  void On(const entry::Attempt& attempt);
  void On(const entry::Logged& logged);
  void On(const entry::Turn& turn);
  void On(const entry::Asked& asked);
  void On(const entry::Intent& intent);
  void On(const entry::Progressed& progressed);
  void On(const entry::Step& step);
  void On(const entry::Planned& planned);
  void On(const entry::Refused& refused);
  void On(const entry::Decided& decided);
  void On(const entry::Stopped& stopped);
  void On(const entry::Finished& finished);
  void On(const entry::Committed& committed);
  void On(const entry::Uncommitted& uncommitted);
  void On(const entry::Concluding& concluding);
  void On(const entry::Dropped& dropped);
  void On(const entry::Paused& paused);
  void On(const entry::Forked& forked);
  void On(const entry::Interrupted& interrupted);
  void On(const entry::Failed& failed);
  void On(const entry::Ended& ended);
  void On(const entry::Repeated& repeated);
  void On(const entry::Secrets& secrets);

  Millis LagOf(const entry::Turn& turn) const;
  void AddStepOfIterator(const ScriptCall& made);
  void AddBatch(uint32_t call, bool more);
  CallState& OpenCall(uint32_t index);
  CallState& CloseCall(uint32_t index, CallStatus status);
  void SetArgs(CallState& call, const Value& args);
  Value RedactedArgs(const CallState& call) const;
  void OpenRequest(uint32_t call, Request request, const Judgment& terms, Millis time);
  void CloseRequest(std::string& id);
  void ActOn(const RequestStanding& standing, Approval approval, CallState& call);
  void DoubtRunningCalls();
  void ResetLabels();
  void TakeLabelsOf(uint32_t call);
  std::string WritesSoFar() const;
  void ShowWrite(CallRecord& record) const;
  SessionOutcome OfSession() const;
  void AddLogs(const std::vector<LogLine>& logs);

  // Shared with functions, which can outlive the attempt.
  std::shared_ptr<const Header> header_;
  std::vector<entry::Turn> turns_;
  std::vector<CallState> calls_;
  std::set<uint32_t> open_calls_;
  std::set<uint32_t> called_functions_;
  // The calls whose errors have a `cause`.
  std::vector<uint32_t> with_cause_;
  std::map<std::string, RequestStanding> requests_;
  std::map<std::string, uint32_t> open_requests_;
  std::vector<std::string> request_changes_;
  RunHistory history_;
  std::vector<LabelOrigin> labels_;
  // Also has the labels from a preview, and from results whose turn never ended, since the logs may
  // show that data.
  std::vector<std::string> all_labels_;
  Notes notes_;
  // The function that last set each note.
  std::map<std::string, uint32_t> note_authors_;
  Preview preview_;
  std::vector<PlannedWrite> planned_writes_;
  // The checked arguments of plan steps that no call has matched yet, by the digest of their
  // unchecked arguments. Only steps whose check changed the arguments are here.
  std::multimap<std::string, Value> step_args_;
  std::string plan_request_;
  std::string forked_from_;
  std::map<size_t, std::string> seeds_;
  // The preview's calls, kept until the script starts again.
  std::vector<CallRecord> previewed_;
  Scrubber scrubber_;
  Status status_ = Status::kRunning;
  bool untried_ = true;
  std::optional<Millis> ended_at_;
  bool threw_ = false;
  SessionChange session_change_ = SessionChange::kPending;
  std::optional<Value> result_;
  std::optional<Failure> failure_;
  Failure interruption_;
  // The logs of the latest attempt.
  std::vector<LogLine> logs_;
  // The logs of the turn in progress.
  std::vector<LogLine> logged_;
  // In a retry: how far the script's clock was behind the real one in the last turn.
  Millis clock_lag_ = 0;
  int64_t cpu_us_ = 0;
  int64_t log_bytes_ = 0;
  int64_t expansion_bytes_ = 0;
  int64_t timers_fired_ = 0;
  int64_t pauses_ = 0;
  int64_t reports_ = 0;
};

}  // namespace runsdk::internal
