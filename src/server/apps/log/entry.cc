#include "server/apps/log/entry.h"

#include <algorithm>

#include "base/text/utf8.h"
#include "server/run_metadata.h"

namespace runsdk::server {
namespace {

std::optional<std::string> LineOfText(std::string_view text, int64_t number) {
  for (; number > 1; --number) {
    const size_t end = text.find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    text.remove_prefix(end + 1);
  }
  text = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return internal::Excerpt(text, 200);
}

}  // namespace

void AppLogEntry::Shorten() {
  text = internal::Excerpt(text, 2000);
  if (request) request = internal::Excerpt(*request, 200);
  if (stack) stack = internal::Excerpt(*stack, 1000);
}

void AppLogEntry::Place(const AppFiles& files, const std::string& path, int64_t number) {
  const auto found = files.find(path);
  if (found == files.end()) return;
  file = path;
  if (number < 1) return;
  line = number;
  if ((code || level == LogLevel::kError) && found->second.kind() == Value::Kind::kString)
    excerpt = LineOfText(BytesOf(found->second), number);
}

bool AppLogEntry::Repeats(const AppLogEntry& other) const {
  // One faulty line fails for many paths.
  return code && code == other.code && source == other.source && version == other.version &&
         text == other.text && file == other.file && line == other.line &&
         (line || request == other.request);
}

Value AppLogEntry::ToValue() const {
  ValueWriter out;
  const auto add = [&](const char* key, const auto& member) {
    if (member) out.Member(key, *member);
  };
  out.BeginObject()
      .Member("time", FormatTime(Time(std::chrono::milliseconds(time_us / 1000))))
      .Member("version", version)
      .Member("source", source)
      .Member("level", level);
  add("request", request);
  add("code", code);
  out.Member("text", text);
  add("file", file);
  add("line", line);
  add("excerpt", excerpt);
  add("stack", stack);
  add("runId", run_id);
  if (count > 1) out.Member("count", count);
  return out.EndObject().Finish();
}

std::vector<std::string> DataLabels(std::vector<std::string> labels) {
  // An app's data would keep the label of a session, and give it to every later request.
  std::erase_if(labels, [](const std::string& label) {
    return label.starts_with(kAppLabel) || label == kSessionAppsLabel;
  });
  return labels;
}

bool AddLabels(std::vector<std::string>& labels, const std::vector<std::string>& more) {
  const size_t before = labels.size();
  for (const std::string& label : more) {
    const auto at = std::ranges::lower_bound(labels, label);
    if (at == labels.end() || *at != label) labels.insert(at, label);
  }
  return labels.size() > before;
}

}  // namespace runsdk::server
