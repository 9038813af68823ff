#include "server/apps/log/log_writer.h"

#include <algorithm>
#include <utility>

#include "server/auth/hashes.h"
#include "server/log.h"

namespace runsdk::server {

LogWriter::LogWriter(Runtime& runtime)
    : runtime_(runtime),
      id_prefix_(RandomHex().substr(0, 8)),
      thread_([this](const std::stop_token& stop) { WriteUntil(stop); }) {}

void LogWriter::Add(const User& owner, const std::string& app_id,
                    std::vector<AppLogEntry> entries) {
  if (entries.empty()) return;
  const std::chrono::microseconds now = WallTime().time_since_epoch();
  const std::scoped_lock lock(mutex_);
  const bool was_idle = batches_.empty();
  LogParts& parts = batches_.try_emplace(app_id, owner).first->second.parts;
  for (AppLogEntry& entry : entries) {
    last_time_us_ = std::max<int64_t>(last_time_us_ + 1, now.count());
    entry.time_us = last_time_us_;
    if (entry.id.empty()) entry.id = id_prefix_ + std::to_string(entry.time_us);
    parts.Add(std::move(entry));
  }
  if (was_idle) added_.notify_one();
}

void LogWriter::AddPageLabels(const User& owner, const std::string& app_id,
                              const std::vector<std::string>& labels) {
  static constexpr size_t kMaxKnownApps = 10'000;
  if (labels.empty()) return;
  const std::scoped_lock lock(mutex_);
  if (known_page_labels_.size() > kMaxKnownApps) known_page_labels_.clear();
  if (!AddLabels(known_page_labels_[app_id], labels)) return;
  AddLabels(batches_.try_emplace(app_id, owner).first->second.parts.page_labels, labels);
  has_new_labels_ = true;
  added_.notify_one();
}

void LogWriter::Flush() {
  const std::scoped_lock flushing(flushing_);
  std::unique_lock lock(mutex_);
  std::map<std::string, Batch> batches = std::exchange(batches_, {});
  has_new_labels_ = false;
  lock.unlock();
  std::exception_ptr trouble;
  for (auto& [app_id, batch] : batches) {
    try {
      StoredLog(runtime_, batch.owner, app_id).Append(batch.parts);
    } catch (const std::exception&) {
      trouble = std::current_exception();
      const std::scoped_lock held(mutex_);
      if (batches_.contains(app_id)) batch.parts.Add(batches_.at(app_id).parts);
      batches_.insert_or_assign(app_id, std::move(batch));
      added_.notify_one();
    }
  }
  if (trouble) std::rethrow_exception(trouble);
}

void LogWriter::WriteUntil(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval(250);
  static constexpr int kBurst = 20;
  Clock::time_point next_write;
  std::string last_error;
  for (;;) {
    std::unique_lock lock(mutex_);
    added_.wait(lock, stop, [&] { return !batches_.empty(); });
    // A page may report to another server, whose readers need the labels without delay.
    added_.wait_until(lock, stop, next_write, [&] { return has_new_labels_; });
    lock.unlock();
    if (stop.stop_requested()) return;
    next_write = std::max(next_write, Clock::now() - kBurst * kInterval) + kInterval;
    try {
      Flush();
      last_error.clear();
    } catch (const std::exception& error) {
      if (last_error != error.what()) Log(std::string("the log of an app: ") + error.what());
      last_error = error.what();
      next_write = Clock::now() + kInterval;
    }
  }
}

}  // namespace runsdk::server
