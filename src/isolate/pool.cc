#include "isolate/pool.h"

#include <algorithm>
#include <system_error>
#include <utility>

namespace runsdk::internal {
namespace {

// How long a fork or a kill may be put off, so as not to take a core from a run or its caller.
constexpr int kLeisureMs = 2;
constexpr int64_t kWeighEveryMs = 100;
constexpr int kMaxFailures = 3;
// A zygote forks one task at a time, so asking for more at once gains nothing.
constexpr int kMaxForksOwed = 4;

}  // namespace

Pool::Pool(Loop& loop, PoolOptions options, const PackageCodes* packages)
    : loop_(loop),
      options_(std::move(options)),
      packages_(packages),
      parking_(loop, options_, [this](std::unique_ptr<Task> task) { Discard(std::move(task)); }),
      tidy_(loop, [this] { Tidy(); }),
      weigh_(loop, [this] { Weigh(); }) {
  Refill();
}

Pool::Ticket Pool::Acquire(const std::string& scope, std::string key,
                           std::function<void(Grant)> granted) {
  const Ticket ticket = next_ticket_++;
  if (waiters_.empty()) failures_ = 0;
  waiters_.emplace(ticket,
                   Waiter{.scope = scope, .key = std::move(key), .granted = std::move(granted)});
  queue_.Add(scope, ticket);
  Serve();
  return ticket;
}

Pool::Waiter Pool::Take(Ticket ticket) {
  Waiter waiter = std::move(waiters_.extract(ticket).mapped());
  queue_.Remove(waiter.scope, ticket);
  return waiter;
}

void Pool::Withdraw(Ticket ticket) {
  if (waiters_.contains(ticket)) Take(ticket);
}

void Pool::Release(std::unique_ptr<Task> task, std::string key, KeptWithTask kept) {
  queue_.End(running_.extract(task.get()).mapped());
  task->Listen(nullptr);
  if (key.empty() || task->lost()) return Discard(std::move(task));
  parking_.Park(std::move(key), std::move(task), std::move(kept));
  if (!waiters_.empty()) tidy_.Start(0);
}

void Pool::Serve() {
  if (std::exchange(serving_, true)) return;
  while (const auto next = queue_.Next(options_.max_running)) {
    Grant grant;
    grant.task = parking_.Claim(waiters_.at(*next).key, grant.state);
    grant.parked = grant.task != nullptr;
    while (!grant.task && !standby_.empty()) {
      grant.task = std::move(standby_.front());
      standby_.pop_front();
      if (grant.task->lost()) Discard(std::move(grant.task));
    }
    if (!grant.task) break;
    const Waiter waiter = Take(*next);
    queue_.Start(waiter.scope);
    running_[grant.task.get()] = waiter.scope;
    if (running() > cores_ && !weigh_.active()) weigh_.Start(kWeighEveryMs);
    failures_ = 0;
    waiter.granted(std::move(grant));
  }
  serving_ = false;
  if (standby_.empty()) {
    Refill();
  } else if (!tidy_.active()) {
    tidy_.Start(kLeisureMs);
  }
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
  int owed = 0;
  for (const Zygote& zygote : zygotes_) owed += zygote.forks_owed();
  const int64_t waiting =
      queue_.Next(options_.max_running)
          ? std::clamp<int64_t>(options_.max_running - running(), 1, std::ssize(waiters_))
          : 0;
  const int64_t missing = waiting + options_.standby_tasks - std::ssize(standby_);
  try {
    for (; failures_ < kMaxFailures && owed < std::min<int64_t>(missing, kMaxForksOwed); ++owed) {
      ZygoteToFork().Fork();
    }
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
    newest = &zygotes_.emplace_back(loop_, command, static_cast<Zygote::Listener&>(*this));
  }
  // The old one serves until its successor has started.
  return newest_ready != nullptr ? *newest_ready : *newest;
}

void Pool::OnForked(Zygote& zygote, Descriptor socket, Process process, int64_t inherited_bytes) {
  standby_.push_back(std::make_unique<Task>(loop_, zygote, std::move(socket), std::move(process),
                                            inherited_bytes, packages_));
  Serve();
}

void Pool::OnForkRefused(int error) { OnZygoteFailed("it cannot fork: " + ErrnoText(error)); }

void Pool::OnZygoteFailed(const std::string& reason) {
  tidy_.Start(0);
  if (++failures_ < kMaxFailures) return;
  const Failure failure{.code = code::kWorkerLost,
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
