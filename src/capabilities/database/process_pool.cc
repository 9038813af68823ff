#include "capabilities/database/process_pool.h"

#include <algorithm>

#include "runsdk/errors.h"

namespace runsdk::internal::db {
namespace {

constexpr size_t kMaxSqliteProcesses = 32;
constexpr int64_t kMaxBusyOfScope = 16;
constexpr int64_t kMaxBusyOfPrincipal = 8;
constexpr int64_t kMaxBusyOfDatabase = 4;
// Most calls end sooner than another process would start. A call waits this long for the process of
// its database, so that only a slow query makes a database take more of them.
constexpr std::chrono::milliseconds kWaitForWarmProcess(20);
constexpr std::chrono::seconds kMaxIdleTime(30);
constexpr std::chrono::seconds kIdleCheckInterval(5);

}  // namespace

SqliteProcess& ProcessPool::Lease::Start() {
  std::unique_ptr<SqliteProcess>& process = slot_->process;
  // The kernel may have killed an idle process for its memory.
  if (process && !process->IsQuiet()) process.reset();
  if (!process) process = std::make_unique<SqliteProcess>(slot_->purpose.memory_bytes);
  return *process;
}

bool ProcessPool::HasShare(const std::string& scope, const std::string& principal) const {
  int64_t of_scope = 0;
  int64_t of_principal = 0;
  for (const Slot& slot : slots_) {
    if (!slot.is_busy || slot.purpose.scope != scope) continue;
    ++of_scope;
    if (slot.principal == principal) ++of_principal;
  }
  return of_scope < kMaxBusyOfScope && of_principal < kMaxBusyOfPrincipal;
}

ProcessPool::Slots::iterator ProcessPool::FindIdle(const Purpose& purpose,
                                                   const std::string& token) {
  auto best = slots_.end();
  for (auto slot = slots_.begin(); slot != slots_.end(); ++slot) {
    if (slot->is_busy || slot->purpose != purpose) continue;
    if (slot->process->token() == token) return slot;
    best = slot;
  }
  return best;
}

bool ProcessPool::MakeRoom(const Purpose& purpose, bool has_waited, Slots& ended) {
  const int64_t of_database = std::ranges::count(slots_, purpose, &Slot::purpose);
  if (of_database >= (has_waited ? kMaxBusyOfDatabase : 1)) return false;
  if (slots_.size() < kMaxSqliteProcesses) return true;
  const auto idle = std::ranges::find(slots_, false, &Slot::is_busy);
  if (idle == slots_.end()) return false;
  ended.splice(ended.end(), slots_, idle);
  return true;
}

ProcessPool::Lease ProcessPool::Take(const Purpose& purpose, const std::string& principal,
                                     const std::string& token, const std::stop_token& stop) {
  const Deadline patience = std::chrono::steady_clock::now() + kWaitForWarmProcess;
  Slots ended;
  std::unique_lock lock(mutex_);
  if (!reaper_.joinable())
    reaper_ = std::jthread([this](const std::stop_token& end) { EndIdleProcesses(end); });
  auto slot = slots_.end();
  bool has_waited = false;
  const auto is_served = [&] {
    if (!HasShare(purpose.scope, principal)) return false;
    slot = FindIdle(purpose, token);
    return slot != slots_.end() || MakeRoom(purpose, has_waited, ended);
  };
  has_waited = !released_.wait_until(lock, stop, patience, is_served);
  if (has_waited && !released_.wait(lock, stop, is_served))
    throw Error(code::kCancelled, "the call was cancelled");
  if (slot == slots_.end()) slot = slots_.insert(slot, {.purpose = purpose});
  slot->is_busy = true;
  slot->principal = principal;
  return {*this, slot};
}

void ProcessPool::Release(Slots::iterator slot, bool is_reusable) {
  if (slot->process) slot->process->DropReceived();
  if (!is_reusable || slot->purpose.id.empty()) slot->process.reset();
  const std::scoped_lock lock(mutex_);
  if (slot->process) {
    slot->is_busy = false;
    slot->idle_since = std::chrono::steady_clock::now();
    slots_.splice(slots_.end(), slots_, slot);
  } else {
    slots_.erase(slot);
  }
  released_.notify_all();
}

void ProcessPool::EndIdleProcesses(const std::stop_token& stop) {
  std::condition_variable_any never;
  while (!stop.stop_requested()) {
    // Declared first, so that the processes end after the lock is released.
    Slots ended;
    std::unique_lock lock(mutex_);
    never.wait_for(lock, stop, kIdleCheckInterval, [] { return false; });
    const Deadline oldest = std::chrono::steady_clock::now() - kMaxIdleTime + kIdleCheckInterval;
    for (auto next = slots_.begin(); next != slots_.end();) {
      const auto slot = next++;
      if (!slot->is_busy && slot->idle_since <= oldest) ended.splice(ended.end(), slots_, slot);
    }
  }
}

}  // namespace runsdk::internal::db
