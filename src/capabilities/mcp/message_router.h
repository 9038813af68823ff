#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "runsdk/value.h"

namespace runsdk::internal::mcp {

using Clock = std::chrono::steady_clock;

inline Clock::time_point After(int64_t millis) {
  return Clock::now() + std::chrono::milliseconds(millis);
}

// Why a request got no answer.
struct Trouble : std::runtime_error {
  enum class Kind : uint8_t {
    // With these three, the server has not acted on it.
    kUnavailable,
    kChallenged,
    kSessionExpired,
    // With these it may have.
    kLost,
    kTimedOut,
    kCancelled,
  };

  Trouble(Kind of_kind, const std::string& why, int http_status = 0, std::string header = "")
      : std::runtime_error(why), kind(of_kind), status(http_status), challenge(std::move(header)) {}

  bool in_doubt() const { return kind >= Kind::kLost; }
  Trouble& Saying(std::string words) {
    detail = std::move(words);
    return *this;
  }
  std::string Whole() const { return what() + (detail.empty() ? "" : ": " + detail); }

  Kind kind;
  int status;
  std::string challenge;
  // The words of the server, which may hold secrets and so are not for a script.
  std::string detail;
};

// Hands each message of a server to the request that it is for. Any thread may use it.
class MessageRouter {
 public:
  // To send to the server.
  using Replies = std::vector<Value>;

  // `on_change` hears that the list of tools has changed.
  explicit MessageRouter(std::function<void()> on_change) : on_change_(std::move(on_change)) {}

  // `asker` tells one person from another. It is set for the call of a tool, which may ask.
  void Open(int64_t id, const std::optional<std::string>& asker);
  Replies Close(int64_t id);
  // `related` is the request on whose stream it came, or 0.
  Replies Deliver(const Value& message, int64_t related);
  // Refuses the questions that wait and may be for this call.
  Replies RefuseStrays(int64_t id);
  // Its question has an answer.
  void OnAnswered(int64_t id);
  void Fail(int64_t id, const Trouble& trouble);
  void FailAll(const Trouble& trouble);

  // A progress notification, a question, or last the response. Throws Trouble.
  Value Next(int64_t id, Clock::time_point deadline, const std::stop_token& stop);
  // It has its response or has failed, or is closed.
  bool IsSettled(int64_t id);

 private:
  struct Line {
    std::optional<std::string> asker{};
    int questions = 0;
    bool responded = false;
    std::deque<Value> messages{};
    std::optional<Trouble> trouble{};
  };
  // A question that does not say which call it is for, and the calls that it could be for.
  struct Stray {
    Value question;
    std::set<int64_t> calls;
    // Those whose calls were given up on, but may still go on in the server.
    std::set<std::string> absent;
  };

  Line* Find(const Value& id);
  Replies Place(const Value& question, int64_t related);
  Replies SortStrays();
  bool HandOver(const Stray& stray, int64_t id);

  const std::function<void()> on_change_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<int64_t, Line> lines_;
  std::list<Stray> strays_;
  // Until when each of those counts as absent.
  std::map<std::string, Clock::time_point> absent_;
};

}  // namespace runsdk::internal::mcp
