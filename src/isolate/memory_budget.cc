#include "isolate/memory_budget.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace runsdk::internal {
namespace {

using namespace std::chrono_literals;

// What a task costs before its script does anything: the pages that it has copied from its zygote,
// which the meter cannot tell from shared ones.
constexpr int64_t kBareTaskBytes = 2 * kMiB;
// The part of the system's memory that tasks leave free is an eighth, but no more than this.
constexpr int64_t kLargestMargin = 128 * kMiB;
// About the fastest that one CPU fills new memory.
constexpr int64_t kFillBytesPerMs = 2 * kMiB;
constexpr auto kShortestWatch = 2ms;
constexpr auto kLongestWatch = 500ms;
constexpr auto kLeastIdleTime = 1s;

}  // namespace

// Except for `process`, the budget's mutex guards the fields.
struct MemoryBudget::Entry {
  bool belongs_to_run() const { return claim.has_value(); }
  bool has_run_script() const { return !evicted && (claim || is_parked); }
  bool is_dying() const { return evicted && bytes > 0; }
  bool is_changing() const { return changed || is_dying(); }
  int64_t charge() const {
    const bool is_promised = claim && (claim->reserved || is_guess) && !evicted;
    return is_promised ? std::max(bytes, claim->bytes) : bytes;
  }

  // It has a mutex of its own, so that reading a meter does not hold up the loop.
  std::mutex process_mutex{};
  // Null once the account is gone.
  const Process* process = nullptr;
  int64_t inherited_bytes = 0;

  int64_t bytes = kBareTaskBytes;
  int64_t kept_bytes = 0;
  std::optional<MemoryClaim> claim{};
  // The task has not been measured since the end of its first turn.
  bool is_guess = false;
  bool in_turn = false;
  // The task has had a turn since it was last measured.
  bool changed = false;
  bool is_parked = false;
  // When it was parked, or when it will have been idle for long enough to be evicted.
  Clock::time_point evictable_from{};
  bool evicted = false;
  bool evicted_for_its_size = false;
};

MemoryBudget::Account::Account(MemoryBudget& budget, const Process& process,
                               int64_t inherited_bytes)
    : budget_(budget), entry_(std::make_shared<Entry>()) {
  entry_->process = &process;
  entry_->inherited_bytes = inherited_bytes;
  const std::scoped_lock lock(budget_.mutex_);
  budget_.entries_.push_back(entry_);
}

MemoryBudget::Account::~Account() {
  {
    const std::scoped_lock lock(budget_.mutex_);
    std::erase(budget_.entries_, entry_);
  }
  const std::scoped_lock lock(entry_->process_mutex);
  entry_->process = nullptr;
}

void MemoryBudget::Account::Start(const MemoryClaim& claim) {
  const std::scoped_lock lock(budget_.mutex_);
  entry_->claim = claim;
  entry_->is_guess = !std::exchange(entry_->is_parked, false);
  entry_->bytes -= std::exchange(entry_->kept_bytes, 0);
  entry_->evictable_from = Clock::now() + kLeastIdleTime;
}

void MemoryBudget::Account::Park(int64_t kept_bytes) {
  const std::scoped_lock lock(budget_.mutex_);
  entry_->claim.reset();
  entry_->is_parked = true;
  entry_->bytes += entry_->kept_bytes = kept_bytes;
  entry_->evictable_from = Clock::now();
}

void MemoryBudget::Account::BeginTurn() {
  const std::scoped_lock lock(budget_.mutex_);
  entry_->in_turn = entry_->changed = true;
  if (std::exchange(budget_.resting_, false)) budget_.woken_.notify_one();
}

void MemoryBudget::Account::EndTurn(int64_t cpu_us) {
  const std::scoped_lock lock(budget_.mutex_);
  entry_->in_turn = false;
  entry_->evictable_from = Clock::now() + kLeastIdleTime + std::chrono::microseconds(2 * cpu_us);
}

void MemoryBudget::Account::NoteKilled() {
  if (evicted()) return;
  const int64_t kills = budget_.system_.OomKills();
  if (kills <= budget_.oom_kills_) return;
  // The kernel may have killed several tasks, whose losses are reported one by one.
  ++budget_.oom_kills_;
  const std::scoped_lock lock(budget_.mutex_);
  budget_.Evict(*entry_, /*for_its_size=*/true);
}

bool MemoryBudget::Account::evicted() const {
  const std::scoped_lock lock(budget_.mutex_);
  return entry_->evicted;
}

MemoryClaim MemoryBudget::Account::NextClaim(int64_t limit) const {
  const std::scoped_lock lock(budget_.mutex_);
  const MemoryClaim last = entry_->claim.value_or(MemoryClaim());
  if (!entry_->evicted_for_its_size) return last;
  return {.bytes = limit + kBareTaskBytes,
          .reserved = true,
          .setbacks = last.reserved ? last.setbacks + 1 : 0};
}

MemoryBudget::MemoryBudget(std::optional<int64_t> bytes, SystemMemory system)
    : system_(std::move(system)),
      bytes_(bytes.value_or(std::max(system_.limit() / 2, kLeastBytes))),
      oom_kills_(system_.OomKills()),
      system_room_(bytes_),
      thread_([this] { Watch(); }) {}

MemoryBudget::~MemoryBudget() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  woken_.notify_one();
  thread_.join();
}

int64_t MemoryBudget::Used() const {
  int64_t used = 0;
  for (const auto& entry : entries_) used += entry->bytes;
  return used;
}

MemoryBudget::Charges MemoryBudget::SumCharges() const {
  Charges charges;
  for (const auto& entry : entries_) {
    if (!entry->claim) continue;
    (entry->claim->reserved ? charges.reserved : charges.unreserved) += entry->charge();
  }
  return charges;
}

// The runs without a reservation get room to grow by a third, so that few of them are evicted.
bool MemoryBudget::AdmitsNew(const std::optional<MemoryClaim>& ahead) const {
  const std::scoped_lock lock(mutex_);
  const auto [reserved, unreserved] = SumCharges();
  if (reserved + unreserved == 0 && !ahead) return true;
  const int64_t set_aside = std::max(reserved, ahead ? ahead->bytes : 0);
  return ((unreserved + MemoryClaim().bytes) * 4 / 3) + set_aside <= Capacity();
}

bool MemoryBudget::AdmitsAgain(const MemoryClaim& claim) const {
  const std::scoped_lock lock(mutex_);
  const auto [reserved, unreserved] = SumCharges();
  return reserved + unreserved == 0 || reserved + unreserved + claim.bytes <= Capacity();
}

bool MemoryBudget::HasRoomForStandby() const {
  const std::scoped_lock lock(mutex_);
  return Used() + MemoryClaim().bytes <= Capacity();
}

void MemoryBudget::EvictIdle() {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  Entry* largest = nullptr;
  for (const auto& entry : entries_) {
    if (!entry->claim || entry->evicted || entry->in_turn || now < entry->evictable_from) continue;
    if (largest == nullptr || entry->charge() > largest->charge()) largest = entry.get();
  }
  if (largest == nullptr) return;
  // Its run has shown what it needs, so it comes back without a reservation.
  largest->claim = {.bytes = largest->bytes};
  Evict(*largest, /*for_its_size=*/false);
}

int64_t MemoryBudget::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return Used();
}

int64_t MemoryBudget::evictions() const {
  const std::scoped_lock lock(mutex_);
  return evictions_;
}

void MemoryBudget::Watch() {
  std::unique_lock lock(mutex_);
  Clock::time_point next_census;
  while (!closing_) {
    // Only a task that has been taken over grows between its turns, so those are measured seldom.
    const bool is_census = Clock::now() >= next_census;
    if (is_census) next_census = Clock::now() + kLongestWatch;
    std::vector<std::shared_ptr<Entry>> due;
    bool any_worked = false;
    for (const auto& entry : entries_) {
      any_worked = any_worked || entry->changed;
      if (entry->is_changing() || (is_census && entry->has_run_script())) due.push_back(entry);
    }
    if (!due.empty()) {
      lock.unlock();
      for (const auto& entry : due) Measure(entry);
      const int64_t available = system_.Available();
      lock.lock();
      const int64_t margin = std::min(system_.limit() / 8, kLargestMargin);
      system_room_ = std::max(Used() + available - margin, kLeastBytes);
      EvictExcess();
    }
    resting_ = !any_worked && std::ranges::none_of(entries_, &Entry::is_changing);
    if (closing_) break;
    if (!resting_) {
      woken_.wait_for(lock, TimeToFill());
    } else if (std::ranges::any_of(entries_, &Entry::has_run_script)) {
      woken_.wait_for(lock, kLongestWatch);
    } else {
      woken_.wait(lock);
    }
  }
}

void MemoryBudget::Measure(const std::shared_ptr<Entry>& entry) {
  std::unique_lock lock(mutex_);
  const bool has_ended_turn = entry->changed && !entry->in_turn;
  entry->changed = entry->in_turn && !entry->evicted;
  lock.unlock();
  std::optional<int64_t> bytes;
  {
    const std::scoped_lock process_lock(entry->process_mutex);
    if (entry->process != nullptr) bytes = entry->process->MemoryBytes();
  }
  lock.lock();
  if (has_ended_turn) entry->is_guess = false;
  // A task without a meter has ended, or is about to be stopped for that.
  entry->bytes = bytes.value_or(0) == 0 ? entry->kept_bytes
                                        : std::max<int64_t>(*bytes - entry->inherited_bytes, 0) +
                                              kBareTaskBytes + entry->kept_bytes;
}

void MemoryBudget::EvictExcess() {
  // Parked tasks go first, the oldest first, and then those on standby. Tasks of runs go by size,
  // and last of all those with a reservation.
  const auto order = [](const Entry& entry) {
    if (!entry.claim) return std::tuple(entry.is_parked ? 0 : 1, entry.evictable_from, int64_t{0});
    return std::tuple(entry.claim->reserved ? 3 : 2, Clock::time_point(), -entry.bytes);
  };
  for (;;) {
    int64_t living_bytes = 0;
    Entry* first = nullptr;
    for (const auto& entry : entries_) {
      if (entry->evicted) continue;
      living_bytes += entry->bytes;
      if (first == nullptr || order(*entry) < order(*first)) first = entry.get();
    }
    const bool is_reserved = first != nullptr && first->claim && first->claim->reserved;
    if (first == nullptr || living_bytes <= (is_reserved ? system_room_ : Capacity())) return;
    Evict(*first, /*for_its_size=*/first->belongs_to_run());
  }
}

// An entry that is in `entries_` has its process.
void MemoryBudget::Evict(Entry& entry, bool for_its_size) {
  entry.evicted = true;
  entry.evicted_for_its_size = for_its_size;
  if (entry.belongs_to_run()) ++evictions_;
  entry.process->Kill();
  if (std::exchange(resting_, false)) woken_.notify_one();
}

// The least time in which the tasks could outgrow the budget.
MemoryBudget::Clock::duration MemoryBudget::TimeToFill() const {
  int64_t charged = 0;
  for (const auto& entry : entries_) {
    if (entry->is_dying()) return kShortestWatch;
    charged += entry->charge();
  }
  const std::chrono::milliseconds time((Capacity() - charged) / (cpus_ * kFillBytesPerMs));
  return std::clamp(time, kShortestWatch, kLongestWatch);
}

}  // namespace runsdk::internal
