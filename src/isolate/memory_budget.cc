#include "isolate/memory_budget.h"

#include <algorithm>
#include <functional>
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
constexpr auto kShortestRest = 20ms;
constexpr auto kLongestWatch = 500ms;
constexpr auto kLeastIdleTime = 1s;

}  // namespace

// Except for `process`, the budget's mutex guards the fields.
struct MemoryBudget::Entry {
  bool belongs_to_run() const { return claim.has_value(); }
  bool has_run_script() const { return !evicted && (claim || is_parked); }
  bool is_dying() const { return evicted && bytes > 0; }
  bool is_growing() const {
    return claim && !evicted && in_turn && bytes - bytes_before_turn > kSmallTaskBytes;
  }
  bool is_changing() const { return changed || is_dying(); }
  bool is_idle(Clock::time_point now) const {
    return claim && !evicted && !in_turn &&
           waited + (now - waiting_since) >= kLeastIdleTime + (2 * cpu_time);
  }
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
  int64_t bytes_before_turn = 0;
  int64_t kept_bytes = 0;
  std::optional<MemoryClaim> claim{};
  // The task has not been measured since the end of its first turn.
  bool is_guess = false;
  bool in_turn = false;
  // The task has had a turn since it was last measured.
  bool changed = false;
  bool is_parked = false;
  // Since when the task has been parked, or has been waiting for its next turn.
  Clock::time_point waiting_since{};
  // How long it has waited between its earlier turns for this run.
  Clock::duration waited{};
  Clock::duration cpu_time{};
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
  entry_->waiting_since = Clock::now();
  entry_->waited = {};
}

void MemoryBudget::Account::Park(int64_t kept_bytes) {
  const std::scoped_lock lock(budget_.mutex_);
  entry_->claim.reset();
  entry_->is_parked = true;
  entry_->bytes += entry_->kept_bytes = kept_bytes;
  entry_->waiting_since = Clock::now();
}

void MemoryBudget::Account::BeginTurn() {
  const std::scoped_lock lock(budget_.mutex_);
  if (!entry_->in_turn) {
    entry_->waited += Clock::now() - entry_->waiting_since;
    entry_->bytes_before_turn = entry_->bytes;
  }
  entry_->in_turn = entry_->changed = true;
  budget_.Wake();
}

void MemoryBudget::Account::EndTurn(int64_t cpu_us) {
  const std::scoped_lock lock(budget_.mutex_);
  entry_->in_turn = false;
  entry_->waiting_since = Clock::now();
  entry_->cpu_time = std::chrono::microseconds(cpu_us);
}

void MemoryBudget::Account::NoteKilled() {
  if (evicted()) return;
  const int64_t kills = budget_.system_.OomKills();
  const std::scoped_lock lock(budget_.mutex_);
  budget_.NoteOomKills(kills);
  // The loop may hear of a loss some time after the kill.
  if (!budget_.oom_seen_ || Clock::now() - *budget_.oom_seen_ > 5s) return;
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
          .setbacks = last.setbacks + (last.reserved ? 1 : 0)};
}

MemoryBudget::MemoryBudget(std::optional<int64_t> bytes, Loop* loop)
    : bytes_(bytes.value_or(std::max(system_.limit() / 2, kLeastBytes))),
      system_room_(bytes_),
      oom_kills_(system_.OomKills()) {
  if (loop == nullptr) {
    thread_ = std::thread([this] { Watch(); });
    return;
  }
  resting_ = true;
  timer_.emplace(*loop, [this] {
    std::unique_lock lock(mutex_);
    if (const auto delay = Look(lock))
      timer_.value().Start(std::chrono::ceil<std::chrono::milliseconds>(*delay).count());
  });
}

MemoryBudget::~MemoryBudget() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  woken_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void MemoryBudget::Wake() {
  if (!std::exchange(resting_, false)) return;
  if (timer_) return timer_->Start(0);
  woken_.notify_one();
}

int64_t MemoryBudget::Used() const {
  int64_t used = 0;
  for (const auto& entry : entries_) used += entry->bytes;
  return used;
}

template <class Filter>
MemoryCharges MemoryBudget::SumCharges(const Filter& counts) const {
  MemoryCharges charges;
  for (const auto& entry : entries_) {
    if (!entry->claim || !counts(*entry)) continue;
    (entry->claim->reserved ? charges.reserved : charges.unreserved) += entry->charge();
    if (entry->claim->reserved) charges.reserved_in_use += entry->bytes;
    if (!entry->claim->reserved && entry->charge() <= kSmallTaskBytes)
      charges.small += entry->charge();
  }
  return charges;
}

bool MemoryBudget::Admits(const MemoryRequest& request) const {
  const std::scoped_lock lock(mutex_);
  return internal::Admits(request, SumCharges([](const Entry&) { return true; }), Capacity());
}

void MemoryBudget::MakeRoomFor(const MemoryRequest& request) {
  const std::scoped_lock lock(mutex_);
  const auto lives = [](const Entry& entry) { return !entry.evicted; };
  const auto must_stay = [now = Clock::now()](const Entry& entry) {
    return !entry.evicted && !entry.is_idle(now);
  };
  if (!internal::Admits(request, SumCharges(lives), Capacity()) &&
      internal::Admits(request, SumCharges(must_stay), Capacity()))
    EvictLargestIdle();
}

void MemoryBudget::NoteOomKills(int64_t kills) {
  if (kills <= oom_kills_) return;
  oom_kills_ = kills;
  oom_seen_ = Clock::now();
}

bool MemoryBudget::HasRoomForStandby() const {
  const std::scoped_lock lock(mutex_);
  return Used() + kSmallTaskBytes <= Capacity();
}

void MemoryBudget::EvictIdle() {
  const std::scoped_lock lock(mutex_);
  EvictLargestIdle();
}

void MemoryBudget::EvictLargestIdle() {
  const Clock::time_point now = Clock::now();
  Entry* largest = nullptr;
  for (const auto& entry : entries_) {
    if (!entry->is_idle(now)) continue;
    if (largest == nullptr || entry->charge() > largest->charge()) largest = entry.get();
  }
  if (largest == nullptr) return;
  // Its run has shown what it needs, so it comes back without a reservation.
  largest->claim = {.bytes = largest->bytes, .setbacks = largest->claim.value().setbacks};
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
  while (!closing_) {
    const auto delay = Look(lock);
    if (closing_) return;
    if (delay) {
      woken_.wait_for(lock, *delay);
    } else {
      woken_.wait(lock);
    }
  }
}

std::optional<MemoryBudget::Clock::duration> MemoryBudget::Look(
    std::unique_lock<std::mutex>& lock) {
  // Only a task that has been taken over grows between its turns, so those are measured seldom.
  const bool is_census = Clock::now() >= next_census_;
  if (is_census) next_census_ = Clock::now() + kLongestWatch;
  std::vector<std::shared_ptr<Entry>> due;
  bool any_worked = false;
  for (const auto& entry : entries_) {
    any_worked = any_worked || entry->changed;
    if (entry->is_changing() || (is_census && entry->has_run_script())) due.push_back(entry);
  }
  if (!due.empty() || std::ranges::any_of(entries_, &Entry::has_run_script)) {
    lock.unlock();
    for (const auto& entry : due) Measure(entry);
    const int64_t available = system_.Available();
    const int64_t oom_kills = is_census ? system_.OomKills() : 0;
    lock.lock();
    NoteOomKills(oom_kills);
    const int64_t margin = std::min(system_.limit() / 8, kLargestMargin);
    system_room_ = std::max(Used() + available - margin, kLeastBytes);
    EvictExcess();
    if (available < 2 * margin) MakeRoomForGrowth((2 * margin) - available);
    if (is_census && available < 2 * margin) {
      lock.unlock();
      ReturnFreedMemory();
      lock.lock();
    }
  }
  resting_ = !any_worked && std::ranges::none_of(entries_, &Entry::is_changing);
  if (!resting_) return TimeToFill();
  if (std::ranges::none_of(entries_, &Entry::has_run_script)) return std::nullopt;
  // The application can grow while all tasks wait, as with the values that they have sent.
  return std::max<Clock::duration>(TimeToFill(), kShortestRest);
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
    if (!entry.claim) return std::tuple(entry.is_parked ? 0 : 1, entry.waiting_since, int64_t{0});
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
    Evict(*first, /*for_its_size=*/first->belongs_to_run() && first->bytes > kSmallTaskBytes);
  }
}

// A killed task needs a CPU to give its memory back, and meanwhile the others would take the rest.
// In Kubernetes, the kernel then kills the whole container.
void MemoryBudget::MakeRoomForGrowth(int64_t missing_bytes) {
  std::vector<Entry*> growing;
  for (const auto& entry : entries_) {
    if (entry->is_growing()) growing.push_back(entry.get());
  }
  if (growing.size() < 2) return;
  for (const auto& entry : entries_) {
    if (!entry->is_parked) continue;
    if (!entry->evicted) Evict(*entry, /*for_its_size=*/false);
    missing_bytes -= entry->bytes;
    if (missing_bytes <= 0) return;
  }
  std::ranges::sort(growing, std::greater(), [](const Entry* entry) {
    return std::pair(entry->claim.value().reserved, entry->bytes);
  });
  for (Entry* entry : growing) {
    if (entry != growing.front() && !entry->claim.value().reserved)
      Evict(*entry, /*for_its_size=*/true);
  }
}

// An entry that is in `entries_` has its process.
void MemoryBudget::Evict(Entry& entry, bool for_its_size) {
  entry.evicted = true;
  entry.evicted_for_its_size = for_its_size;
  if (entry.belongs_to_run()) ++evictions_;
  entry.process->Kill();
  Wake();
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
