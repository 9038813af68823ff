#include "runtime/task_source.h"

#include <utility>

#include "runtime/attempt.h"

namespace runsdk::internal {
namespace {

Failure WhyNoChain(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    if (error.code() == code::kSessionLost) return SessionLost(error.what());
  } catch (...) {  // NOLINT(bugprone-empty-catch): it is reported as the store's failure.
  }
  return StoreFailure(exception);
}

}  // namespace

std::string KeyAfter(const ScriptChainEnd& chain, const ResolvedLimits& limits) {
  if (chain.run_id.empty()) return "";
  return "after " + chain.run_id + " " + std::to_string(chain.bytes) + " " +
         std::to_string(limits.memory_bytes);
}

void TaskSource::Acquire(const std::shared_ptr<const Header>& header, std::string key, Ready ready,
                         Lost lost) {
  header_ = header;
  ready_ = std::move(ready);
  lost_ = std::move(lost);
  is_own_key_ = !header->session || key != KeyAfter(header->session->follows, header->limits);
  const auto granted = [this, since = Histogram::Clock::now()](Pool::Grant grant) {
    services_.meter.queue.AddSince(since);
    OnGranted(std::move(grant));
  };
  ticket_ = task_ ? services_.pool.Replace(std::move(task_), granted)
                  : services_.pool.Acquire(header->scope, std::move(key), granted);
}

void TaskSource::OnGranted(Pool::Grant grant) {
  task_ = std::move(grant.task);
  if (!task_) return lost_({.failure = grant.failure});
  if (grant.state) secrets_ = static_cast<const Parked*>(grant.state.get())->secrets;
  const std::string follows = header_->session ? header_->session->follows.run_id : "";
  if (grant.parked || follows.empty()) return ready_(grant.parked && is_own_key_);
  if (!earlier_.empty()) return Replay(earlier_);
  loading_ = std::make_shared<bool>();
  services_.UseStore<ScriptChain>(
      header_->scope, [follows](Stored& stored) { return stored.sessions.LoadChain(follows); },
      [this, wanted = std::weak_ptr(loading_)](Result<ScriptChain> chain) {
        if (wanted.expired()) return;
        if (!chain.ok()) return lost_({.failure = WhyNoChain(chain.error())});
        if (task_->lost()) {
          return lost_({.failure = {.code = code::kWorkerLost,
                                    .message = "the task ended before its script began",
                                    .resumable = true},
                        .unread = true,
                        .evicted = task_->account().evicted()});
        }
        Replay(std::move(chain.value()));
      });
}

void TaskSource::Replay(ScriptChain chain) {
  replay_.emplace(services_.loop, *task_, std::move(chain), *header_,
                  [this](std::optional<TaskLoss> loss) {
                    if (loss) return lost_(std::move(*loss));
                    if (const auto& found = replay_.value().secrets(); !found->pieces().empty())
                      secrets_ = found;
                    ready_(false);
                  });
}

void TaskSource::Release(std::string key, KeptWithTask kept) {
  if (ticket_) services_.pool.Withdraw(*ticket_);
  loading_.reset();
  if (replay_) replay_->Stop();
  if (task_) services_.pool.Release(std::move(task_), std::move(key), std::move(kept));
}

}  // namespace runsdk::internal
