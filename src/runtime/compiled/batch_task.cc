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
// How much input is sent ahead of the results: this many slices, or more while they have few
// inputs. All of it must be sent again if the task is lost.
constexpr size_t kSlicesAhead = 3;
constexpr size_t kInputsAhead = 16;
constexpr size_t kMaxSentBytes = size_t{1} << 18;
constexpr size_t kMaxSliceBytes = size_t{1} << 16;
// A slice is sized to use this part of each limit, so that few slices break one.
constexpr double kShareOfLimits = 1.0 / 16;
constexpr double kFading = 0.75;
constexpr double kMaxGrowth = 4;

}  // namespace

BatchTask::BatchTask(Services& services, Header header, std::string parking_key,
                     std::function<void()> emptied)
    : services_(services),
      header_(std::move(header)),
      parking_key_(std::move(parking_key)),
      emptied_(std::move(emptied)),
      wall_limit_(services.loop, [this] { RetrySlice(); }) {}

int64_t BatchTask::cpu_allowance_us() const {
  return std::min(header_.limits.cpu_ms, kMaxCpuMs) * 1000;
}

void BatchTask::Add(const std::shared_ptr<Batch>& batch, const std::vector<size_t>& inputs) {
  parks_ = batch->keeps_task();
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
    DropTask(parks_ ? parking_key_ : "");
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
  const Millis now = services_.Now();
  std::vector<Delivery> starts;
  while (sent_ < items_.size() && sent_bytes_ < kMaxSentBytes &&
         (slices_.size() < kSlicesAhead || sent_ < kInputsAhead))
    starts.push_back(NextSlice(now));
  if (!starts.empty()) task_->Deliver(header_, starts, false, cpu_allowance_us());
}

Delivery BatchTask::NextSlice(Millis now) {
  const auto fitting = static_cast<size_t>(recent_inputs_ / std::max(recent_load_, 1 / kMaxGrowth));
  const size_t most = sent_ < suspects_ ? 1 : std::clamp<size_t>(fitting, 1, kMaxInputsPerTurn);
  const Batch& batch = *items_[sent_].batch;
  std::vector<size_t> inputs;
  size_t bytes = 0;
  for (; sent_ < items_.size() && inputs.size() < most && bytes < kMaxSliceBytes; ++sent_) {
    if (items_[sent_].batch.get() != &batch) break;
    inputs.push_back(items_[sent_].input);
    bytes += batch.SizeOf(inputs.back());
  }
  Delivery start = batch.StartOf(inputs, now);
  slices_.push_back({.count = inputs.size(), .bytes = start.value.text().size()});
  sent_bytes_ += slices_.back().bytes;
  return start;
}

void BatchTask::Measure(const TurnReport& report) {
  size_t result_bytes = 0;
  for (const InputResult& result : report.inputs) result_bytes += result.value.text().size();
  const auto part = [](auto used, int64_t limit) {
    return static_cast<double>(used) / static_cast<double>(std::max<int64_t>(limit, 1));
  };
  const ResolvedLimits& limits = header_.limits;
  const double used =
      std::max({part(report.cpu_us, cpu_allowance_us()), part(report.cpu_us, limits.wall_ms) / 1000,
                part(log_bytes_, limits.log_bytes), part(result_bytes, limits.journal_bytes)});
  recent_load_ = (recent_load_ * kFading) + (used / kShareOfLimits);
  recent_inputs_ = (recent_inputs_ * kFading) + static_cast<double>(report.inputs.size());
}

BatchTask::Item BatchTask::TakeFirst() {
  Item item = std::move(items_.front());
  items_.pop_front();
  if (suspects_ > 0) --suspects_;
  return item;
}

void BatchTask::OnLog(LogLine log, int line) {
  log.line = line;
  log_bytes_ += LogCost(log.text.size());
  if (log_bytes_ > header_.limits.log_bytes) return RetrySlice();
  logs_.push_back(std::move(log));
}

void BatchTask::OnTurn(TurnReport report) {
  const Slice slice = slices_.front();
  if (report.inputs.size() > slice.count || report.cpu_us > header_.limits.cpu_ms * 1000)
    return RetrySlice();

  Measure(report);
  slices_.pop_front();
  sent_ -= slice.count;
  sent_bytes_ -= slice.bytes;
  log_bytes_ = 0;
  task_->Allow(cpu_allowance_us());
  wall_limit_.Start(header_.limits.wall_ms);
  const std::shared_ptr<Batch> batch = items_.front().batch;
  const double cpu_ms =
      static_cast<double>(report.cpu_us) / 1000 / static_cast<double>(slice.count);
  std::vector<LogLine> logs = std::exchange(logs_, {});
  std::span<LogLine> logs_left = logs;
  for (InputResult& result : report.inputs) {
    const std::span<LogLine> own = logs_left.first(std::min(result.logs, logs_left.size()));
    logs_left = logs_left.subspan(own.size());
    FinishFirst(std::move(result), own, cpu_ms);
  }
  if (report.inputs.size() < slice.count) return GiveUp();
  parks_ = batch->keeps_task();
  if (batch->halt()) return Sweep();
  Advance();
}

void BatchTask::FinishFirst(InputResult result, std::span<LogLine> logs, double cpu_ms) {
  const Item item = TakeFirst();
  to_give_up_ = 1;
  Outcome outcome{.status = result.error ? Status::kFailed : Status::kCompleted,
                  .value = std::move(result.value),
                  .usage = {.cpu_ms = cpu_ms}};
  if (result.error) outcome.error = *result.error;
  const auto& on_event = item.batch->setting().on_event;
  for (LogLine& log : logs) {
    if (on_event) Tell(on_event, {.number = std::ssize(outcome.logs) + 1, .log = log});
    outcome.usage.log_bytes += LogCost(log.text.size());
    outcome.logs.push_back(std::move(log));
  }
  item.batch->Finish(item.input, std::move(outcome));
}

void BatchTask::OnLost(TaskLoss) { RetrySlice(); }

// The running slice has broken a limit, which only a single input can be blamed for.
void BatchTask::RetrySlice() {
  if (slices_.empty() || slices_.front().count == 1) return GiveUp();
  suspects_ = slices_.front().count;
  DropTask();
  Advance();
}

// The task is dropped too, since an interrupted input may have left a module or a cache half built.
void BatchTask::GiveUp() {
  DropTask();
  suspects_ = 0;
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
  slices_.clear();
  recent_inputs_ = recent_load_ = 0;
  logs_.clear();
  log_bytes_ = 0;
}

}  // namespace runsdk::internal
