#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/apps/code.h"

namespace runsdk::server {

// What was running when an entry was made. The first four are runs of the server module.
enum class LogSource : uint8_t { kRequest, kSchedule, kWebhook, kTest, kPage };
RUNSDK_ENUM(LogSource, "request", "schedule", "webhook", "test", "page")

// One entry of an app's log: an error, a line of console output, or a notice of the server.
struct AppLogEntry {
  // Shortens each text to what the log keeps of it.
  void Shorten();
  // Sets the file and the line, if the app has that file. An error also gets the line's text.
  void Place(const AppFiles& files, const std::string& path, int64_t number);
  // Whether the two entries are the same error or notice, so that the log can count them as one.
  bool Repeats(const AppLogEntry& other) const;

  Value ToValue() const;

  // Several servers may see the same outcome of a run. They give its entries the same ids.
  std::string id{};
  // Microseconds since 1970. No two entries of one process have the same time.
  int64_t time_us = 0;
  LogSource source = LogSource::kRequest;
  LogLevel level = LogLevel::kLog;
  // Console output has no code.
  std::optional<std::string> code{};
  std::string text{};
  int64_t version = 0;
  // The method and the path of the HTTP request, or the path of the page.
  std::optional<std::string> request{};
  std::optional<std::string> file{};
  std::optional<int64_t> line{};
  std::optional<std::string> excerpt{};
  std::optional<std::string> stack{};
  std::optional<std::string> run_id{};
  // How often it has happened. The other fields describe the last time.
  int64_t count = 1;
  // The labels of the data that the entry may hold.
  std::vector<std::string> labels{};
};
RUNSDK_STRUCT(AppLogEntry, id, time_us, source, level, code, text, version, request, file, line,
              excerpt, stack, run_id, count, labels)

// Leaves out the labels that name an app. They say whose run it is, and not what it has read.
std::vector<std::string> DataLabels(std::vector<std::string> labels);
// Keeps `labels` sorted and without duplicates. Returns whether it has gained a label.
bool AddLabels(std::vector<std::string>& labels, const std::vector<std::string>& more);

}  // namespace runsdk::server
