#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/apps/log/stored_log.h"

namespace runsdk::server {

// Takes entries for the logs of apps, and stores them on a thread of its own. An entry is stored at
// once while there are few. In a flood, entries are stored in four batches a second, and what a log
// has no room for is dropped before it reaches the store. Any thread may call any method.
class LogWriter {
 public:
  explicit LogWriter(Runtime& runtime);

  // Gives each entry its time, and an id if it has none. Add and AddPageLabels do not block.
  void Add(const User& owner, const std::string& app_id, std::vector<AppLogEntry> entries);
  // See LogParts::page_labels.
  void AddPageLabels(const User& owner, const std::string& app_id,
                     const std::vector<std::string>& labels);

  // Blocks until all that was added is stored. If the store fails, it throws, and keeps the entries
  // for the next try.
  void Flush();

 private:
  struct Batch {
    User owner;
    LogParts parts;
  };

  void WriteUntil(const std::stop_token& stop);

  Runtime& runtime_;
  const std::string id_prefix_;
  // Held during a Flush, so that a second Flush returns only after the first one's writes.
  std::mutex flushing_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  // The next two are by the id of the app.
  std::map<std::string, Batch> batches_;
  std::map<std::string, std::vector<std::string>> known_page_labels_;
  bool has_new_labels_ = false;
  int64_t last_time_us_ = 0;
  std::jthread thread_;
};

}  // namespace runsdk::server
