#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "capabilities/mcp/session.h"

namespace runsdk::internal::mcp {

// The calls whose question waits for a person, on a connection that must stay open for the answer.
// It cancels one that is no longer wanted, and stores the response of one that went on unanswered,
// so that no process makes that again. Any thread may use it.
class ParkedCalls {
 public:
  struct Parked {
    // Null if it has a `response`.
    std::unique_ptr<Exchange> exchange{};
    Value question{};
    Value response{};
  };

  explicit ParkedCalls(Runtime& runtime) : runtime_(runtime) {}

  void Park(const Call& call, std::unique_ptr<Exchange> exchange, const Value& question);
  // Gives nothing if the call was cancelled, or has failed.
  std::optional<Parked> Take(const Call& call);
  void Close();

 private:
  struct Entry {
    std::string run_id;
    uint32_t index;
    Owner owner;
    Clock::time_point until;
    Parked parked;
  };

  void Tend(const std::stop_token& stop);
  void LookAt(const std::string& key);
  bool IsWanted(const Entry& entry);

  Runtime& runtime_;
  // Held while an entry is looked at, which may take a while.
  std::mutex mutex_;
  std::condition_variable_any parked_;
  // By the idempotency keys of their calls.
  std::map<std::string, Entry> entries_;
  bool closed_ = false;
  std::jthread thread_;
};

}  // namespace runsdk::internal::mcp
