#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/append.h"
#include "checkpoint/journal.h"
#include "runtime/compiled/unstored_items.h"

namespace runsdk::internal {

// Stands in for the store during the first part of a quick run. See ScriptOptions::quick.
//
// It holds the run's appends while they have nothing but reads and item changes. Nothing outside
// has then seen the run, so the run can be dropped or started again. The first append that must be
// stored takes all the held ones with it, in the transaction that creates the run.
class QuickRun {
 public:
  // What the attempt does with an append.
  struct Step {
    enum class Kind : uint8_t {
      // It tells the machine that the append is stored.
      kHold,
      // It tells the machine that `refused` was refused.
      kRefuse,
      // It stores `whole`.
      kStore,
      // It drops the run, and has it start again as an ordinary run.
      kStartAgain,
    };

    Kind kind;
    std::vector<Attachment> refused{};
    Append whole{};
  };

  explicit QuickRun(std::vector<std::string> patterns) : patterns_(std::move(patterns)) {}

  // `task_is_new` says whether the run's task has had no earlier run.
  Step Take(Append append, const Journal& journal, bool task_is_new, Millis now);

  // Whether Take has given the step kStore.
  bool is_storing() const { return is_storing_; }
  const std::shared_ptr<const UnstoredItems>& items() const { return items_; }
  // The events that wait until it is known whether the run has happened.
  std::vector<Event>& events() { return events_; }

 private:
  bool MayHold(const Append& append, const Ledger& ledger, Millis now) const;

  const std::vector<std::string> patterns_;
  std::vector<Attachment> attachments_;
  std::optional<RunOutline> outline_;
  // It is replaced and never changed, so that a read keeps the state from when it began.
  std::shared_ptr<const UnstoredItems> items_ = std::make_shared<UnstoredItems>();
  std::vector<Event> events_;
  bool is_storing_ = false;
};

// Whether a quick run with these patterns may call the function before it is stored.
bool IsQuick(const std::vector<std::string>& patterns, const std::string& function);

// Whether the store refused the first append of a quick run only because data has changed.
bool IsConflict(const std::vector<Attachment>& refused);

// Whether the task of a quick run that has ended may go on to the next one.
bool MayPassOnTask(const Ledger& ledger);

}  // namespace runsdk::internal
