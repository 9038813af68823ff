#include "server/apps/log/stored_log.h"

#include <algorithm>
#include <map>

namespace runsdk::server {
namespace {

constexpr std::array kLogPartKeys{"/errors", "/page errors", "/warnings", "/output"};
constexpr char kPageLabelsKey[] = "/page labels";
constexpr size_t kMaxEntriesOfLogPart = 200;
constexpr size_t kMaxBytesOfLogPart = size_t{128} << 10;
constexpr std::chrono::milliseconds kMaxLogAge = std::chrono::days(7);

size_t LogPartOf(const AppLogEntry& entry) {
  if (entry.code && entry.level == LogLevel::kError)
    return entry.source == LogSource::kPage ? 1 : 0;
  return entry.level >= LogLevel::kWarn ? 2 : 3;
}

void AddToLogPart(std::deque<AppLogEntry>& part, AppLogEntry entry) {
  if (std::ranges::find(part, entry.id, &AppLogEntry::id) != part.end()) return;
  const auto earlier =
      std::ranges::find_if(part, [&](const AppLogEntry& one) { return entry.Repeats(one); });
  if (earlier != part.end()) {
    entry.count += earlier->count;
    AddLabels(entry.labels, earlier->labels);
    part.erase(earlier);
  }
  part.push_back(std::move(entry));
  if (part.size() > kMaxEntriesOfLogPart) part.pop_front();
}

std::vector<AppLogEntry> RecentEntriesIn(const Value& stored) {
  auto entries = stored.As<std::vector<AppLogEntry>>();
  const std::chrono::microseconds oldest = (WallTime() - kMaxLogAge).time_since_epoch();
  std::erase_if(entries, [&](const AppLogEntry& one) { return one.time_us < oldest.count(); });
  return entries;
}

// Counts the lines of console.error that are the same as one.
void MergeRepeatedOutput(std::vector<AppLogEntry>& newest_first) {
  std::vector<AppLogEntry> merged;
  for (AppLogEntry& entry : newest_first) {
    const auto later = std::ranges::find_if(merged, [&](const AppLogEntry& one) {
      return !one.code && !entry.code && one.text == entry.text && one.file == entry.file &&
             one.line == entry.line && one.version == entry.version && one.source == entry.source;
    });
    if (later == merged.end()) {
      merged.push_back(std::move(entry));
    } else {
      later->count += entry.count;
      AddLabels(later->labels, entry.labels);
    }
  }
  newest_first = std::move(merged);
}

// Keeps the newest entry of each part, then the second newest of each, and so on. So many errors of
// one kind hide none of another kind from a reader.
void KeepShareOfEachPart(std::vector<AppLogEntry>& newest_first, int64_t limit) {
  std::array<size_t, kLogPartKeys.size()> seen{};
  std::multimap<size_t, AppLogEntry> by_rank;
  for (AppLogEntry& entry : newest_first) {
    const size_t rank = seen.at(LogPartOf(entry))++;
    by_rank.emplace(rank, std::move(entry));
  }
  newest_first.clear();
  for (auto& [rank, entry] : by_rank) {
    if (std::ssize(newest_first) < limit) newest_first.push_back(std::move(entry));
  }
  std::ranges::sort(newest_first, std::greater(), &AppLogEntry::time_us);
}

// The newest entries that fit the bound on bytes.
Value StoredFormOf(const std::deque<AppLogEntry>& part) {
  std::vector<Value> kept;
  size_t bytes = 0;
  for (auto entry = part.rbegin(); entry != part.rend(); ++entry) {
    const Value value(*entry);
    bytes += value.text().size();
    if (bytes > kMaxBytesOfLogPart) break;
    kept.push_back(value);
  }
  std::ranges::reverse(kept);
  return kept;
}

}  // namespace

void LogParts::Add(AppLogEntry entry) {
  std::deque<AppLogEntry>& part = entries.at(LogPartOf(entry));
  AddToLogPart(part, std::move(entry));
}

void LogParts::Add(const LogParts& later) {
  for (const auto& part : later.entries) {
    for (const AppLogEntry& entry : part) Add(entry);
  }
  AddLabels(page_labels, later.page_labels);
}

StoredLog::StoredLog(Runtime& runtime, const User& owner, std::string app_id)
    : apps_(runtime),
      space_(Space<Value>(runtime, "app logs").OwnedBy(owner.ToOwner())),
      app_id_(std::move(app_id)) {}

std::vector<AppLogEntry> StoredLog::Read(const LogQuery& query) const {
  std::vector<AppLogEntry> entries;
  std::vector<std::string> page_labels;
  for (const Record<Value>& record : space_.Load({.prefix = app_id_ + "/"})) {
    if (record.key.ends_with(kPageLabelsKey)) {
      page_labels = record.data.As<std::vector<std::string>>();
    } else {
      std::ranges::move(RecentEntriesIn(record.data), std::back_inserter(entries));
    }
  }
  std::erase_if(entries, [&](const AppLogEntry& entry) {
    return (query.errors && entry.level != LogLevel::kError) ||
           query.version.value_or(entry.version) != entry.version;
  });
  std::ranges::sort(entries, std::greater(), &AppLogEntry::time_us);
  if (query.errors) {
    MergeRepeatedOutput(entries);
    KeepShareOfEachPart(entries, query.limit);
  }
  entries.resize(static_cast<size_t>(std::min(std::ssize(entries), query.limit)));
  for (AppLogEntry& entry : entries) {
    if (entry.source == LogSource::kPage) AddLabels(entry.labels, page_labels);
  }
  return entries;
}

bool StoredLog::TryToAppend(const LogParts& added) const {
  std::vector<ItemChange> changes;
  for (size_t i = 0; i < kLogPartKeys.size(); ++i) {
    if (added.entries.at(i).empty()) continue;
    const std::string key = app_id_ + kLogPartKeys.at(i);
    const auto stored = space_.Find(key);
    std::deque<AppLogEntry> part;
    if (stored) std::ranges::move(RecentEntriesIn(stored->data), std::back_inserter(part));
    for (const AppLogEntry& entry : added.entries.at(i)) AddToLogPart(part, entry);
    changes.push_back(space_.Put(key, StoredFormOf(part), stored ? stored->version : ""));
    changes.back().ttl_ms = kMaxLogAge.count();
  }
  if (!added.page_labels.empty()) {
    const auto stored = space_.Find(app_id_ + kPageLabelsKey);
    auto labels = (stored ? stored->data : Value::Array()).As<std::vector<std::string>>();
    if (AddLabels(labels, added.page_labels))
      changes.push_back(
          space_.Put(app_id_ + kPageLabelsKey, labels, stored ? stored->version : ""));
  }
  return changes.empty() || space_.Apply(std::move(changes));
}

void StoredLog::Append(const LogParts& added) const {
  if (!apps_.Exists(app_id_)) return;
  while (!TryToAppend(added)) {
  }
  // A removal may have come between the first check and the write.
  if (!apps_.Exists(app_id_)) space_.Apply(Removal());
}

std::vector<ItemChange> StoredLog::Removal() const {
  std::vector<ItemChange> changes{space_.Remove(app_id_ + kPageLabelsKey)};
  for (const char* key : kLogPartKeys) changes.push_back(space_.Remove(app_id_ + key));
  return changes;
}

}  // namespace runsdk::server
