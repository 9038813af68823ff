#include "store/upkeep.h"

#include <utility>

namespace runsdk::internal {
namespace {

// The delay lets the receipts of many commits share one batch.
constexpr std::chrono::milliseconds kUpkeepDelay(100);
constexpr std::chrono::seconds kBetweenIdleChecks(5);

}  // namespace

Upkeep::Upkeep(Stored& stored) : stored_(stored), thread_([this] { Work(); }) {
  stored.vault.OnCommit([this](const Transaction::Leftovers& leftovers) {
    if (leftovers.unsigned_receipts || leftovers.unused_contents) Add(leftovers);
  });
}

Upkeep::~Upkeep() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Upkeep::Add(const Transaction::Leftovers& leftovers) {
  const std::scoped_lock lock(mutex_);
  leftovers_.unsigned_receipts |= leftovers.unsigned_receipts;
  leftovers_.unused_contents |= leftovers.unused_contents;
  if (due_) return;
  due_ = Clock::now() + kUpkeepDelay;
  changed_.notify_one();
}

void Upkeep::Work() {
  std::unique_lock lock(mutex_);
  for (bool is_last = false; !is_last;) {
    if (!closing_) changed_.wait_until(lock, due_.value_or(Clock::now() + kBetweenIdleChecks));
    is_last = closing_;
    const bool is_due = due_ && (is_last || *due_ <= Clock::now());
    const Transaction::Leftovers leftovers = is_due ? std::exchange(leftovers_, {}) : leftovers_;
    if (is_due) due_.reset();
    lock.unlock();
    if (is_due) Tidy(leftovers);
    stored_.vault.store().CloseIdle();
    lock.lock();
  }
}

// Whatever this process leaves undone, another does: reading receipts signs them first, and pruning
// and erasing sweep contents.
void Upkeep::Tidy(Transaction::Leftovers leftovers) try {
  stored_.late_results.RecordAll();
  if (leftovers.unsigned_receipts) stored_.receipts.CatchUp();
  // A long sweep is done in parts, so that the next receipts need not wait for all of it.
  const Clock::time_point end = Clock::now() + kUpkeepDelay;
  while (leftovers.unused_contents && SweepContents(stored_.vault)) {
    if (Clock::now() > end) return Add({.unused_contents = true});
  }
} catch (const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  if (known == nullptr || known->code() == code::kStoreFailed) Add(leftovers);
}

}  // namespace runsdk::internal
