#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace runsdk::internal {

// Parses a stream of server-sent events as its bytes arrive.
class EventStream {
 public:
  void Feed(std::string_view bytes, const std::function<void(const std::string& data)>& on_event);
  // Forgets the incomplete event. Call this before feeding the bytes of a new connection.
  void DropPartial() {
    line_.clear();
    data_.clear();
    id_ = last_id_;
  }

  // The size of the event that is still incomplete.
  size_t pending_bytes() const { return line_.size() + data_.size(); }
  const std::string& last_id() const { return last_id_; }
  std::optional<int64_t> retry_ms() const { return retry_ms_; }

 private:
  void TakeField(std::string_view line);

  std::string line_;
  std::string data_;
  std::string id_;
  std::string last_id_;
  std::optional<int64_t> retry_ms_;
  bool after_return_ = false;
};

}  // namespace runsdk::internal
