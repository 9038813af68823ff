#include "base/net/event_stream.h"

#include <charconv>
#include <utility>

namespace runsdk::internal {

void EventStream::Feed(std::string_view bytes,
                       const std::function<void(const std::string&)>& on_event) {
  for (const char c : bytes) {
    if (std::exchange(after_return_, c == '\r') && c == '\n') continue;
    if (c != '\r' && c != '\n') {
      line_ += c;
    } else if (!line_.empty()) {
      TakeField(std::exchange(line_, {}));
    } else {
      last_id_ = id_;
      if (!data_.empty()) on_event(std::exchange(data_, {}));
    }
  }
}

void EventStream::TakeField(std::string_view line) {
  const size_t colon = line.find(':');
  const std::string_view name = line.substr(0, colon);
  std::string_view value = colon == std::string_view::npos ? "" : line.substr(colon + 1);
  if (value.starts_with(' ')) value.remove_prefix(1);
  if (name == "data") data_.append(value) += '\n';
  if (name == "id") id_ = value;
  if (uint32_t delay = 0;
      name == "retry" &&
      std::from_chars(value.data(), value.data() + value.size(), delay).ec == std::errc())
    retry_ms_ = delay;
}

}  // namespace runsdk::internal
