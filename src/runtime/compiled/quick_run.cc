#include "runtime/compiled/quick_run.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "hostfns/names.h"

namespace runsdk::internal {

bool QuickRun::IsQuick(const Ledger& ledger, const CallState& call) const {
  const std::string& function = ledger.FunctionOf(call);
  return function == kImportFunction || Matches(patterns_, function);
}

// An append that nothing waits for is a heartbeat, so the run is slow and people must see it.
bool QuickRun::MayHold(const Append& append, const Ledger& ledger) const {
  if (append.release) return append.status == Status::kCompleted && !NeedsRecord(ledger);
  const auto changes_only_items = [&](const Attachment& attachment) {
    if (!attachment.preconditions) return true;
    const Preconditions& wanted = *attachment.preconditions;
    const CallState& call = ledger.calls()[wanted.call];
    return call.intent.transactional && IsQuick(ledger, call) && wanted.charges.empty() &&
           wanted.grant.empty();
  };
  return append.durable && append.requests.empty() &&
         std::ranges::all_of(append.attachments, changes_only_items) &&
         std::ranges::all_of(ledger.open_calls(), [&](uint32_t index) {
           const CallState& call = ledger.calls()[index];
           return call.intent.transactional || call.effect.value_or(Effect::kRead) == Effect::kRead;
         });
}

bool QuickRun::NeedsRecord(const Ledger& ledger) const {
  return !items_->empty() || std::ranges::any_of(ledger.calls(), [&](const CallState& call) {
    return call.status == CallStatus::kDenied || !IsQuick(ledger, call);
  });
}

QuickRun::Step QuickRun::Take(Append append, const Journal& journal, bool task_is_new, Millis now) {
  // What an earlier run left in the task may be the cause.
  if (append.status == Status::kFailed && !task_is_new) return {.kind = Step::Kind::kStartAgain};

  std::shared_ptr<UnstoredItems> items;
  for (Attachment& attachment : append.attachments) {
    std::optional<Preconditions>& wanted = attachment.preconditions;
    if (!wanted || wanted->changes.empty()) continue;
    if (!items) items = std::make_shared<UnstoredItems>(*items_);
    if (!items->Add(wanted->changes, wanted->labels, now))
      return {.kind = Step::Kind::kRefuse, .refused = {attachment}};
  }
  if (items) items_ = std::move(items);

  is_storing_ = !MayHold(append, journal.ledger());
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
