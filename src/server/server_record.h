#pragma once

#include <chrono>
#include <string>

#include "server/auth/hashes.h"
#include "server/log.h"
#include "server/records.h"

namespace runsdk::server {

// A record that a running server keeps in the store. It expires within a minute if the server
// crashes. Write and Remove block.
template <class T>
class ServerRecord {
 public:
  ServerRecord(Runtime& runtime, const char* space) : space_(runtime, space) {}

  // Whether the record must be written again, so that it does not expire.
  bool is_due() const { return Clock::now() >= due_at_; }

  void Write(const T& data) {
    static constexpr std::chrono::milliseconds kInterval(20'000);
    const auto now = Clock::now();
    ItemChange change = space_.Put(key_, data);
    change.ttl_ms = 3 * kInterval.count();
    space_.Apply({change});
    due_at_ = now + kInterval;
  }

  // Does not throw.
  void Remove() const {
    try {
      space_.Apply({space_.Remove(key_)});
    } catch (const Error& error) {
      Log(error.what());
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Space<T> space_;
  const std::string key_ = RandomHex();
  Clock::time_point due_at_;
};

}  // namespace runsdk::server
