#include "runtime/compiled/quick_run.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "hostfns/names.h"

namespace runsdk::internal {

namespace {

// After this time people must be able to see the run, and to cancel it.
constexpr Millis kLongestHold = 1000;

bool HasDenial(const Ledger& ledger) {
  return std::ranges::count(ledger.calls(), CallStatus::kDenied, &CallState::status) > 0;
}

}  // namespace

bool IsQuick(const std::vector<std::string>& patterns, const std::string& function) {
  return function == kImportFunction || Matches(patterns, function);
}

bool QuickRun::MayHold(const Append& append, const Ledger& ledger, Millis now) const {
  const auto is_quick = [&](const CallState& call) {
    return IsQuick(patterns_, ledger.FunctionOf(call));
  };
  if (append.release) {
    return append.status == Status::kCompleted && items_->empty() && !HasDenial(ledger) &&
           std::ranges::all_of(ledger.calls(), is_quick);
  }
  const auto changes_only_items = [&](const Attachment& attachment) {
    if (!attachment.preconditions) return true;
    const Preconditions& wanted = *attachment.preconditions;
    const CallState& call = ledger.calls()[wanted.call];
    return call.intent.transactional && is_quick(call) && wanted.charges.empty() &&
           wanted.grant.empty();
  };
  return now - ledger.header().started_at < kLongestHold && append.requests.empty() &&
         std::ranges::all_of(append.attachments, changes_only_items);
}

QuickRun::Step QuickRun::Take(Append append, const Journal& journal, bool task_is_new, Millis now) {
  std::shared_ptr<UnstoredItems> items;
  for (Attachment& attachment : append.attachments) {
    std::optional<Preconditions>& wanted = attachment.preconditions;
    if (!wanted || wanted->changes.empty()) continue;
    if (!items) items = std::make_shared<UnstoredItems>(*items_);
    if (!items->Add(wanted->changes, wanted->labels, now))
      return {.kind = Step::Kind::kRefuse, .refused = {attachment}};
  }
  if (items) items_ = std::move(items);

  is_storing_ = !MayHold(append, journal.ledger(), now);
  // What an earlier run left in the task may have made this run fail. It may also make a new task
  // replay the run differently, so a run that goes on is not stored from here either.
  const bool is_final = append.status == Status::kCompleted ||
                        (append.status == Status::kFailed && HasDenial(journal.ledger()));
  if (is_storing_ && !task_is_new && !is_final) return {.kind = Step::Kind::kStartAgain};
  std::ranges::move(append.attachments, std::back_inserter(attachments_));
  if (append.outline) outline_ = append.outline;
  if (!is_storing_) return {.kind = Step::Kind::kHold};
  append.text = journal.text();
  append.offset = 0;
  append.attachments = std::move(attachments_);
  append.outline = std::move(outline_);
  return {.kind = Step::Kind::kStore, .whole = std::move(append)};
}

bool IsConflict(const std::vector<Attachment>& refused) {
  return std::ranges::all_of(refused, [](const Attachment& attachment) {
    return !attachment.failure && !attachment.preconditions.value().changes.empty();
  });
}

// A script can hide data in the built-ins, and a later run must not get that data without its
// labels.
bool MayPassOnTask(const Ledger& ledger) {
  return ledger.status() == Status::kCompleted && ledger.scrubber().pieces().empty() &&
         ledger.AllLabels() == ledger.header().labels.value_or(std::vector<std::string>());
}

}  // namespace runsdk::internal
