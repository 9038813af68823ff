#include "isolate/pool.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/os/crypto.h"

namespace runsdk::internal {
namespace {

// How long a fork or a kill may be put off, so as not to take a core from a run or its caller.
constexpr int kLeisureMs = 2;
constexpr int64_t kWeighEveryMs = 100;
constexpr int kMaxFailures = 3;
// A zygote forks one task at a time, so asking for more at once gains nothing.
constexpr int kMaxForksOwed = 4;
constexpr int64_t kRetryMs = 10;
// A line that moves faster than this has no idle task evicted for it.
constexpr std::chrono::milliseconds kPatienceForMemory{100};
constexpr std::chrono::seconds kOverdueTime{5};
constexpr std::chrono::milliseconds kRefusedForkDelay{20};
// How long runs wait for a process while no task is running that could end and so make room.
constexpr std::chrono::seconds kRefusedForkPatience{60};

// The delay is random, so that runtimes which share a container do not evict in step.
std::chrono::milliseconds DelayAfter(int setbacks) {
  if (setbacks == 0) return {};
  const int least_ms = 25 << setbacks;
  return std::chrono::milliseconds(least_ms +
                                   (least_ms * static_cast<uint8_t>(RandomBytes(1)[0]) / 256));
}

}  // namespace

Pool::Pool(Loop& loop, MemoryBudget& memory, PoolOptions options, const PackageCodes* packages)
    : shared_{.loop = loop,
              .memory = memory,
              .packages = packages,
              .on_evicted = [this] { tidy_.Start(0); }},
      options_(std::move(options)),
      parking_(loop, options_, [this](std::unique_ptr<Task> task) { Discard(std::move(task)); }),
      tidy_(loop, [this] { Tidy(); }),
      weigh_(loop, [this] { Weigh(); }),
      retry_(loop, [this] { Retry(); }) {
  Refill();
}

Pool::Ticket Pool::Acquire(const std::string& scope, std::string key,
                           std::function<void(Grant)> granted) {
  return Add({.scope = scope, .key = std::move(key), .granted = std::move(granted)});
}

Pool::Ticket Pool::Replace(std::unique_ptr<Task> lost, std::function<void(Grant)> granted) {
  const MemoryClaim claim = lost->NextClaim();
  Waiter waiter{.scope = running_.extract(lost.get()).mapped(),
                .granted = std::move(granted),
                .claim = claim,
                .not_before = Clock::now() + DelayAfter(claim.setbacks)};
  lost->Listen(nullptr);
  Discard(std::move(lost));
  return Add(std::move(waiter));
}

Pool::Ticket Pool::Add(Waiter waiter) {
  const Ticket ticket = next_ticket_++;
  if (waiters_.empty()) {
    failures_ = 0;
    refusal_.reset();
  }
  LineOf(waiter).Add(waiter.scope, ticket);
  waiters_.emplace(ticket, std::move(waiter));
  Serve();
  return ticket;
}

// The waiter has no place among `max_running` afterwards.
Pool::Waiter Pool::Take(Ticket ticket) {
  Waiter waiter = std::move(waiters_.extract(ticket).mapped());
  LineOf(waiter).Remove(waiter.scope, ticket);
  if (waiter.claim) queue_.End(waiter.scope);
  return waiter;
}

void Pool::Withdraw(Ticket ticket) {
  if (!waiters_.contains(ticket)) return;
  Take(ticket);
  if (!waiters_.empty()) tidy_.Start(0);
}

void Pool::Release(std::unique_ptr<Task> task, std::string key, KeptWithTask kept) {
  queue_.End(running_.extract(task.get()).mapped());
  task->Listen(nullptr);
  if (key.empty() || task->lost()) return Discard(std::move(task));
  parking_.Park(std::move(key), std::move(task), std::move(kept));
  if (!waiters_.empty()) tidy_.Start(0);
}

FairQueue& Pool::LineOf(const Waiter& waiter) {
  if (!waiter.claim) return queue_;
  return waiter.claim->is_small() ? returning_small_ : returning_large_;
}

// New runs come before the large ones that return, since most new runs are small.
std::array<std::optional<Pool::Ticket>, 3> Pool::Heads() const {
  return {returning_small_.First(), queue_.Next(options_.max_running), returning_large_.First()};
}

MemoryRequest Pool::RequestOf(Ticket ticket) const {
  const Waiter& waiter = waiters_.at(ticket);
  const auto large = returning_large_.First();
  return {.claim = waiter.claim.value_or(MemoryClaim()),
          .ahead_bytes = large && *large < ticket ? waiters_.at(*large).claim.value().bytes : 0,
          .is_patient = !waiter.claim && queue_.is_running(waiter.scope),
          .is_overdue = large == ticket && waiter.refused_since &&
                        Clock::now() - *waiter.refused_since >= kOverdueTime};
}

std::optional<Pool::Ticket> Pool::NextAdmitted() const {
  for (const std::optional<Ticket> head : Heads()) {
    if (head && waiters_.at(*head).not_before <= Clock::now() &&
        shared_.memory.Admits(RequestOf(*head)))
      return head;
  }
  return std::nullopt;
}

// Whether a waiter is held back by something other than `max_running`.
bool Pool::has_unblocked_waiter() const {
  return std::ranges::any_of(Heads(), [](const auto& head) { return head.has_value(); });
}

void Pool::Serve() {
  if (std::exchange(serving_, true)) return;
  for (;;) {
    Grant grant;
    // A parked task has its memory already.
    auto next = queue_.Next(options_.max_running);
    if (next) grant.task = parking_.Claim(waiters_.at(*next).key, grant.state);
    grant.parked = grant.task != nullptr;
    if (!grant.parked) next = NextAdmitted();
    if (!next) break;
    while (!grant.task && !standby_.empty()) {
      grant.task = std::move(standby_.front());
      standby_.pop_front();
      if (grant.task->lost()) Discard(std::move(grant.task));
    }
    if (!grant.task) break;
    HandOut(*next, std::move(grant));
  }
  serving_ = false;
  if (has_unblocked_waiter() && !retry_.active()) retry_.Start(kRetryMs);
  if (standby_.empty()) {
    Refill();
  } else if (!tidy_.active()) {
    tidy_.Start(kLeisureMs);
  }
}

void Pool::HandOut(Ticket ticket, Grant grant) {
  const Waiter waiter = Take(ticket);
  queue_.Start(waiter.scope);
  if (waiter.claim) {
    // This gives the next turn to another scope.
    LineOf(waiter).Start(waiter.scope);
    LineOf(waiter).End(waiter.scope);
  }
  running_[grant.task.get()] = waiter.scope;
  grant.task->account().Start(waiter.claim.value_or(MemoryClaim()));
  if (running() > cores_ && !weigh_.active()) weigh_.Start(kWeighEveryMs);
  failures_ = 0;
  waiter.granted(std::move(grant));
}

void Pool::Retry() {
  const Clock::time_point now = Clock::now();
  for (const std::optional<Ticket> head : Heads()) {
    if (!head) continue;
    const MemoryRequest request = RequestOf(*head);
    if (shared_.memory.Admits(request)) continue;
    ++shortages_;
    Waiter& waiter = waiters_.at(*head);
    if (!waiter.refused_since) waiter.refused_since = now;
    if (now - *waiter.refused_since >= kPatienceForMemory && waiter.not_before <= now)
      shared_.memory.MakeRoomFor(request);
  }
  Serve();
}

// The kernel shares the CPU out by process. This makes a scope weigh no more than one for each
// core.
void Pool::Weigh() {
  std::map<std::string_view, int64_t> busy;
  for (const auto& [task, scope] : running_) busy[scope] += task->is_busy() ? 1 : 0;
  for (const auto& [task, scope] : running_) {
    if (task->is_busy()) task->ShareCpuWith((busy[scope] + cores_ - 1) / cores_);
  }
  if (running() > cores_) weigh_.Start(kWeighEveryMs);
}

void Pool::Refill() {
  if (refusal_ && Clock::now() < refusal_->next_try) return;
  int owed = 0;
  for (const Zygote& zygote : zygotes_) owed += zygote.forks_owed();
  const int64_t waiting = NextAdmitted() ? std::clamp<int64_t>(options_.max_running - running(), 1,
                                                               std::ssize(waiters_))
                                         : 0;
  const bool has_room = !refusal_ && shared_.memory.HasRoomForStandby();
  const int64_t wanted =
      has_room ? waiting + options_.standby_tasks : std::min<int64_t>(waiting, 1);
  const int64_t missing = wanted - std::ssize(standby_);
  try {
    for (; failures_ < kMaxFailures && owed < std::min<int64_t>(missing, kMaxForksOwed); ++owed) {
      ZygoteToFork().Fork();
    }
  } catch (const std::system_error& error) {
    const int number = error.code().value();
    number == EAGAIN || number == ENOMEM ? OnForkRefused(number) : OnZygoteFailed(error.what());
  } catch (const std::exception& error) {
    OnZygoteFailed(error.what());
  }
}

Zygote& Pool::ZygoteToFork() {
  Zygote* newest = nullptr;
  Zygote* newest_ready = nullptr;
  for (Zygote& zygote : zygotes_) {
    if (!zygote.usable()) continue;
    newest = &zygote;
    if (zygote.ready()) newest_ready = &zygote;
  }
  if (newest == nullptr ||
      (newest->ready() && newest->forks_asked() >= options_.tasks_per_zygote)) {
    std::vector<std::string> command = {options_.worker_path};
    if (options_.unsafe_allow_no_seccomp) command.emplace_back(kUnsafeNoSeccompFlag);
    if (options_.hardened) command.emplace_back(kHardenedFlag);
    command.push_back(std::string(kGuestProfileFlag) + options_.guest_profile);
    newest = &zygotes_.emplace_back(shared_.loop, command, static_cast<Zygote::Listener&>(*this));
  }
  // The old one serves until its successor has started.
  return newest_ready != nullptr ? *newest_ready : *newest;
}

void Pool::OnForked(Zygote& zygote, Descriptor socket, Process process, int64_t inherited_bytes) {
  refusal_.reset();
  standby_.push_back(std::make_unique<Task>(shared_, zygote, std::move(socket), std::move(process),
                                            inherited_bytes));
  Serve();
}

// Runs wait for a task to end. Parked tasks, and then idle ones, give up their processes.
void Pool::OnForkRefused(int error) {
  const Clock::time_point now = Clock::now();
  if (!refusal_ || !running_.empty()) refusal_ = {.since = now, .next_try = now};
  refusal_->next_try = now + kRefusedForkDelay;
  if (!has_unblocked_waiter()) return;
  if (!retry_.active()) retry_.Start(kRetryMs);
  if (!parking_.DiscardOldest()) shared_.memory.EvictIdle();
  if (now - refusal_->since < kRefusedForkPatience) return;
  FailWaiters("for a minute, the system has had no room for another process (" + ErrnoText(error) +
              "); see the container's limit on processes, and ulimit -u");
}

void Pool::OnZygoteFailed(const std::string& reason) {
  tidy_.Start(0);
  if (++failures_ >= kMaxFailures) FailWaiters(reason);
}

void Pool::OnSandboxRefused(const std::string& reason) {
  tidy_.Start(0);
  failures_ = kMaxFailures;
  FailWaiters(reason, code::kSandboxUnavailable);
}

void Pool::FailWaiters(const std::string& reason, const char* error_code) {
  const Failure failure{.code = error_code,
                        .message = "cannot get a task from " + options_.worker_path + ": " + reason,
                        .resumable = true};
  // A waiter may withdraw another, or ask again.
  for (const Ticket end = next_ticket_; !waiters_.empty() && waiters_.begin()->first < end;) {
    Take(waiters_.begin()->first).granted({.failure = failure});
  }
}

void Pool::OnZygoteChanged() { tidy_.Start(0); }

// Later, since the task may be the caller, and so that the outcome of its run goes out first.
void Pool::Discard(std::unique_ptr<Task> task) {
  discarded_.push_back(std::move(task));
  if (standby_.empty() || !waiters_.empty()) return tidy_.Start(0);
  if (discarded_.size() == 1) tidy_.Start(kLeisureMs);
}

void Pool::Tidy() {
  discarded_.clear();
  parking_.Prune();
  std::erase_if(standby_, [](const auto& task) { return task->lost(); });
  zygotes_.remove_if([](const Zygote& zygote) { return zygote.dead() && zygote.unused(); });
  bool replaced = false;
  for (auto zygote = zygotes_.rbegin(); zygote != zygotes_.rend(); ++zygote) {
    if (replaced && zygote->usable() && zygote->unused()) zygote->Retire();
    replaced = replaced || (zygote->usable() && zygote->ready());
  }
  if (!waiters_.empty()) Serve();
  Refill();
}

}  // namespace runsdk::internal
