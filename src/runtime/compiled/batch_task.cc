#include "runtime/compiled/batch_task.h"

#include <algorithm>
#include <utility>

#include "base/model/limits.h"
#include "base/os/crypto.h"
#include "base/text/encoding.h"

namespace runsdk::internal {
namespace {

// An input that takes longer gains nothing from sharing a task. This also bounds the work that is
// repeated when an input becomes an ordinary run.
constexpr int64_t kMaxCpuMs = 250;
// How much input is sent ahead of the results. All of it must be sent again if the task is lost.
constexpr size_t kMaxSent = 128;
constexpr size_t kMaxSentBytes = size_t{1} << 18;

}  // namespace

BatchTask::BatchTask(Services& services, Header header, std::string parking_key,
                     std::function<void()> emptied)
    : services_(services),
      header_(std::move(header)),
      parking_key_(std::move(parking_key)),
      emptied_(std::move(emptied)),
      wall_limit_(services.loop, [this] { GiveUp(); }) {}

int64_t BatchTask::cpu_allowance_us() const {
  return std::min(header_.limits.cpu_ms, kMaxCpuMs) * 1000;
}

void BatchTask::Add(const std::shared_ptr<Batch>& batch, const std::vector<size_t>& inputs) {
  for (const size_t input : inputs) items_.push_back({.batch = batch, .input = input});
  Advance();
}

void BatchTask::Sweep() {
  std::deque<Item> items = std::exchange(items_, {});
  for (size_t i = 0; i < items.size(); ++i) {
    const auto failure = items[i].batch->halt();
    if (!failure) {
      items_.push_back(std::move(items[i]));
      continue;
    }
    if (i < sent_) DropTask();
    items[i].batch->Finish(items[i].input, {.status = Status::kFailed, .error = *failure});
  }
  Advance();
}

void BatchTask::Advance() {
  if (items_.empty()) {
    DropTask(parking_key_);
    emptied_();
  } else if (task_) {
    Send();
  } else if (!std::exchange(acquiring_, true)) {
    ticket_ = services_.pool.Acquire(header_.scope, parking_key_,
                                     [this](Pool::Grant grant) { OnGrant(std::move(grant)); });
  }
}

void BatchTask::OnGrant(Pool::Grant grant) {
  acquiring_ = false;
  task_ = std::move(grant.task);
  if (task_) {
    task_->Listen(this);
    // A replacement task needs a new seed, or it would repeat the lost task's random numbers.
    if (!grant.parked) header_.seed = ToHex(RandomBytes(header_.seed.size() / 2));
  } else {
    grant.failure.resumable = false;
    for (const Item& item : std::exchange(items_, {}))
      item.batch->Finish(item.input, {.status = Status::kFailed, .error = grant.failure});
  }
  Advance();
}

void BatchTask::Send() {
  if (sent_ == 0) wall_limit_.Start(header_.limits.wall_ms);
  if (sent_ > kMaxSent / 4) return;
  const Millis now = services_.Now();
  std::vector<Delivery> starts;
  for (; sent_ < std::min(items_.size(), kMaxSent) && sent_bytes_ < kMaxSentBytes; ++sent_) {
    Item& item = items_[sent_];
    starts.push_back(item.batch->StartOf(item.input, now));
    item.bytes = starts.back().value.text().size();
    sent_bytes_ += item.bytes;
  }
  if (!starts.empty()) task_->Deliver(header_, starts, false, cpu_allowance_us());
}

BatchTask::Item BatchTask::TakeFirst() {
  Item item = std::move(items_.front());
  items_.pop_front();
  return item;
}

void BatchTask::OnLog(LogLine log, int) {
  log_bytes_ += LogCost(log.text.size());
  if (log_bytes_ > header_.limits.log_bytes) return GiveUp();
  logs_.push_back(std::move(log));
}

void BatchTask::OnTurn(TurnReport report) {
  const bool ended = report.thrown || (report.settled && !report.unhandled);
  if (!ended || !report.calls.empty() || report.wake_at ||
      report.cpu_us > header_.limits.cpu_ms * 1000)
    return GiveUp();

  const Item item = TakeFirst();
  --sent_;
  sent_bytes_ -= item.bytes;
  to_give_up_ = 1;
  task_->Allow(cpu_allowance_us());
  wall_limit_.Start(header_.limits.wall_ms);
  Outcome outcome{.status = report.thrown ? Status::kFailed : Status::kCompleted,
                  .logs = std::exchange(logs_, {}),
                  .usage = {.cpu_ms = static_cast<double>(report.cpu_us) / 1000,
                            .log_bytes = std::exchange(log_bytes_, 0)}};
  if (report.thrown) {
    outcome.error = std::move(report.thrown->error);
  } else {
    outcome.value = std::move(report.value);
  }
  if (const AttemptOptions& setting = item.batch->setting(); setting.on_event) {
    int64_t number = 0;
    for (const LogLine& log : outcome.logs)
      Tell(setting.on_event, {.number = ++number, .log = log});
  }
  item.batch->Finish(item.input, std::move(outcome));
  Advance();
}

void BatchTask::OnLost(TaskLoss) { GiveUp(); }

// The task is dropped too, since an interrupted input may have left a module or a cache half built.
void BatchTask::GiveUp() {
  DropTask();
  const size_t count = std::min(to_give_up_, items_.size());
  to_give_up_ = 2 * count;
  for (size_t i = 0; i < count; ++i) {
    const Item item = TakeFirst();
    item.batch->HandOver(item.input);
  }
  Advance();
}

void BatchTask::DropTask(const std::string& parking_key) {
  if (std::exchange(acquiring_, false) && ticket_) services_.pool.Withdraw(*ticket_);
  if (task_) services_.pool.Release(std::move(task_), parking_key);
  wall_limit_.Stop();
  sent_ = sent_bytes_ = 0;
  logs_.clear();
  log_bytes_ = 0;
}

}  // namespace runsdk::internal
