#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace runsdk::internal {

// Reads server-sent events as their bytes come.
class EventStream {
 public:
  void Feed(std::string_view bytes, const std::function<void(const std::string& data)>& on_event);
  // For a new connection.
  void DropPartial() {
    line_.clear();
    data_.clear();
    id_ = last_id_;
  }

  // Of the event that is not whole yet.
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
