#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "capabilities/mcp/link.h"

namespace runsdk::internal::mcp {

// One request, until its response. If it is dropped before that, the server is told to stop.
class Exchange {
 public:
  Exchange(std::shared_ptr<Link> link, int64_t id, const Outgoing& request, bool tells_cancel);
  ~Exchange();
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  // As MessageRouter::Next.
  Value Next(Clock::time_point deadline, const std::stop_token& stop);
  // Skips all but the response.
  Value Response(Clock::time_point deadline, const std::stop_token& stop);
  // To the question that came last.
  void Answer(const Value& result);
  bool settled() const { return link_->router().IsSettled(id_); }

 private:
  Value Take(Clock::time_point deadline, const std::stop_token& stop);

  std::shared_ptr<Link> link_;
  int64_t id_;
  bool tells_cancel_;
  // The id of the question that has no answer yet.
  Value question_;
};

// A link on which a revision was agreed. Any thread may use it, once Greet has returned.
class Session {
 public:
  explicit Session(std::shared_ptr<Link> link) : link_(std::move(link)) {}

  // With `probe`, it tries the stateless revision first. Throws Trouble.
  void Greet(bool probe, Clock::time_point deadline, const std::stop_token& stop);
  std::unique_ptr<Exchange> Begin(Outgoing request);
  // Asks to hear when the tools change, unless it does already.
  void Listen();

  Link& link() const { return *link_; }
  const std::string& revision() const { return revision_; }
  const std::string& instructions() const { return instructions_; }
  bool has_tools() const { return !MemberOf(capabilities_, "tools").is_undefined(); }

 private:
  void Speak(std::string_view revision);
  bool TakeDiscovery(const Value& response);
  void TakeHandshake(const Value& response);

  const std::shared_ptr<Link> link_;
  std::string revision_;
  std::string instructions_;
  Value capabilities_;
  std::atomic<int64_t> last_id_ = 0;
  std::mutex mutex_;
  std::unique_ptr<Exchange> subscription_;
};

// The `result` of a response. An error throws Trouble.
Value ResultOf(const Value& response);

}  // namespace runsdk::internal::mcp
