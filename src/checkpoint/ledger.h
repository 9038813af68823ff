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

struct CallState {
  ScriptCall made{};
  // As last checked.
  Value args{};
  CallStatus status = CallStatus::kQueued;
  // Set by its intent.
  std::optional<Effect> effect{};

  // The id of its open request, and whether that was open at a pause.
  std::string request{};
  bool request_saw_pause = false;
  int requests_made = 0;
  // The id of the last request for its approval.
  std::string last_approval{};
  // What people have put in the place of its arguments. The last one stands.
  std::vector<Value> edits{};
  // What the preview's check made of the same call, if the plan has it.
  Value planned_args{};
  CallHistory history{};
  // Its last intent, and how many of them stand.
  entry::Intent intent{};
  int intents = 0;
  // The last demands that it had to meet.
  std::vector<Approvers> approvers{};
  Question question{};
  std::vector<Answered> answers{};
  // As in Call::Keep.
  Value kept{};

  // How many of its invocations may or may not have had their effect.
  int doubts = 0;
  // The people who have said to try again since the last of them.
  std::vector<Decider> retry_allowed_by{};

  // It has a result that the script has not been given.
  bool deliverable = false;
  Millis finished_at = 0;
  Value value{};
  std::optional<Failure> error{};
  std::vector<std::string> labels{};
  // How it is to finish, while its change is on the way to the store.
  std::optional<entry::Finished> committed{};
  // It is the runtime's, and the script does not know of it.
  bool concludes = false;
  bool given_up = false;

  bool open() const { return status <= CallStatus::kRunning; }
  // What an earlier check made of the arguments that it has now. Undefined if there was none.
  Value Checked() const {
    if (history.approval) return history.approval->args;
    if (!edits.empty()) return {};
    return requests_made > 0 || intents > 0 ? args : planned_args;
  }
  // The call as it is to be checked and made.
  ScriptCall Wanted() const {
    return {.function = made.function,
            .args = edits.empty() ? made.args : edits.back(),
            .line = made.line};
  }
};

// Where a run stands: what its journal adds up to. A live run and a loaded one go through the same
// Apply, so they cannot differ.
class Ledger {
 public:
  explicit Ledger(Header header) : header_(std::make_shared<const Header>(std::move(header))) {
    history_.previewing = header_->preview;
    ResetLabels();
  }

  // Throws std::logic_error if the entry makes no sense at this point.
  void Apply(const entry::Any& entry);

  const Header& header() const { return *header_; }
  const std::shared_ptr<const Header>& shared_header() const { return header_; }
  const std::vector<entry::Turn>& turns() const { return turns_; }
  const std::vector<CallState>& calls() const { return calls_; }
  const std::set<uint32_t>& open_calls() const { return open_calls_; }
  const std::map<std::string, RequestStanding>& requests() const { return requests_; }
  // The call of each open request, or kPlanCall.
  const std::map<std::string, uint32_t>& open_requests() const { return open_requests_; }
  // The id of each request as it opened, and again with each change.
  const std::vector<std::string>& request_changes() const { return request_changes_; }

  // In the order of their coming.
  const std::vector<LabelOrigin>& labels() const { return labels_; }
  Notes NotesFrom(const std::string& prefix, size_t limit) const;
  // The first that has notes, and has not been called.
  std::optional<Conclusion> NextConclusion() const;
  // That of the last one that was called, if it failed.
  std::optional<Failure> FailureToConclude() const;

  const RunHistory& history() const { return history_; }
  const Preview& preview() const { return preview_; }
  bool awaits_plan() const { return !plan_request_.empty(); }
  // Takes the secrets that the run has seen out of a text.
  std::string Scrub(std::string text) const { return scrubber_.Scrub(std::move(text)); }
  Failure Scrub(Failure failure) const;
  // The failure of the run as the application gets it: scrubbed, and after a limit, with its
  // writes.
  Failure Shown(Failure failure) const;
  const std::string& FunctionOf(const CallState& call) const {
    return header_->functions[call.made.function];
  }

  Status status() const { return status_; }
  int64_t pauses() const { return pauses_; }
  const std::string& forked_from() const { return forked_from_; }
  // It has nothing but its header.
  bool untried() const { return untried_; }
  bool ended() const { return ended_; }
  // Set once the run has failed for good.
  const std::optional<Failure>& failure() const { return failure_; }
  bool settled() const { return result_.has_value(); }
  Millis clock() const { return turns_.empty() ? header_->started_at : turns_.back().time; }
  std::optional<Millis> next_timer() const {
    return turns_.empty() ? std::nullopt : turns_.back().report.wake_at;
  }
  // The synchronous call in which the script stands still.
  std::optional<uint32_t> awaited_call() const {
    if (turns_.empty() || !turns_.back().report.blocked) return std::nullopt;
    return static_cast<uint32_t>(calls_.size() - 1);
  }
  // The next timer or expiry.
  std::optional<Millis> wake_at() const;
  int64_t cpu_us() const { return cpu_us_; }
  int64_t log_bytes() const { return log_bytes_; }
  int64_t expansion_bytes() const { return expansion_bytes_; }
  int64_t reports() const { return reports_; }
  int64_t timers_fired() const { return timers_fired_; }

  Delivery DeliveryOf(Delivery::Kind kind, Millis time, uint32_t call) const;
  // The seed that a fork gave to the turn at this index, or an empty one.
  std::string NewSeedAt(size_t turn) const { return seeds_.contains(turn) ? seeds_.at(turn) : ""; }
  // Adds to a request what comes from the run and from `terms`.
  Request Complete(Request request, const Judgment& terms, Millis time) const;
  CallRecord RecordOf(uint32_t call) const;
  Outcome ToOutcome() const;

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

  CallState& OpenCall(uint32_t index);
  CallState& CloseCall(uint32_t index, CallStatus status);
  void SetArgs(CallState& call, const Value& args);
  void OpenRequest(uint32_t call, Request request, const Judgment& terms, Millis time);
  void CloseRequest(std::string& id);
  void ActOn(const RequestStanding& standing, Approval approval, CallState& call);
  void DoubtRunningCalls();
  void ResetLabels();
  void TakeLabelsOf(uint32_t call);
  std::string WritesSoFar() const;
  void AddLogs(const std::vector<LogLine>& logs);

  // Shared with functions, which can outlive the attempt.
  std::shared_ptr<const Header> header_;
  std::vector<entry::Turn> turns_;
  std::vector<CallState> calls_;
  std::set<uint32_t> open_calls_;
  std::map<std::string, RequestStanding> requests_;
  std::map<std::string, uint32_t> open_requests_;
  std::vector<std::string> request_changes_;
  RunHistory history_;
  std::vector<LabelOrigin> labels_;
  // Also those of a preview, and of a result whose turn never ended. The logs may show either.
  std::vector<std::string> all_labels_;
  Notes notes_;
  Preview preview_;
  // The checked arguments of the steps that no call has claimed, by the digest of the given ones.
  // It has only the steps whose check changed them.
  std::multimap<std::string, Value> step_args_;
  std::string plan_request_;
  std::string forked_from_;
  std::map<size_t, std::string> seeds_;
  // The calls of the preview, until the script starts anew.
  std::vector<CallRecord> previewed_;
  Scrubber scrubber_;
  Status status_ = Status::kRunning;
  bool untried_ = true;
  bool ended_ = false;
  std::optional<Value> result_;
  std::optional<Failure> failure_;
  Failure interruption_;
  // Of the latest attempt.
  std::vector<LogLine> logs_;
  // Of the turn in progress.
  std::vector<LogLine> logged_;
  int64_t cpu_us_ = 0;
  int64_t log_bytes_ = 0;
  int64_t expansion_bytes_ = 0;
  int64_t timers_fired_ = 0;
  int64_t pauses_ = 0;
  int64_t reports_ = 0;
};

}  // namespace runsdk::internal
