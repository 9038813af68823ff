#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>

#include "isolate/protocol.h"
#include "runsdk/value.h"

namespace runsdk::internal {

// The bytes that wait to be sent to a task. A large value is not copied, since a replay sends all
// the results of a run at once.
class SendQueue {
 public:
  // The end of the queue, to append small frames to.
  std::string& tail() {
    if (parts_.empty() || parts_.back().is_value) parts_.emplace_back();
    return parts_.back().bytes;
  }

  void Add(Frame frame, const Value& payload) {
    static constexpr size_t kLargeBytes = 65536;
    if (payload.text().size() < kLargeBytes) return AppendFrame(tail(), frame, payload.text());
    AppendFrameHead(tail(), frame, payload.text().size());
    parts_.push_back({.value = payload, .is_value = true});
  }

  bool empty() const { return parts_.empty(); }
  // The next bytes to send.
  std::string_view front() const {
    const Part& part = parts_.front();
    return (part.is_value ? part.value.text() : std::string_view(part.bytes)).substr(sent_);
  }
  void Consume(size_t count) {
    sent_ += count;
    if (!front().empty()) return;
    parts_.pop_front();
    sent_ = 0;
  }

 private:
  struct Part {
    std::string bytes{};
    Value value{};
    // The part is `value`, and not `bytes`.
    bool is_value = false;
  };

  std::deque<Part> parts_;
  size_t sent_ = 0;
};

}  // namespace runsdk::internal
