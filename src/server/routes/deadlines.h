#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "server/routes/router.h"

namespace runsdk::server {

// Limits how long a client waits for an outcome. An attempt can take an hour, and a client that
// timed out would start the run again. So after a deadline the client gets the id of the run, and
// can ask for the outcome later.
class Deadlines {
 public:
  using Listener = std::function<void(const Event&)>;
  using ReplyMaker = std::function<Reply(const std::string& run_id)>;

  struct Hooks {
    Listener on_event;
    // Call it once the run has ended. It returns whether the client is still unanswered, and if so
    // the deadline will not answer it.
    std::function<bool()> is_awaited;
  };

  // Sets the deadline to a minute, or to what the header `Prefer: wait=SECONDS` says. If `run_id`
  // is not known yet, use the result as the run's `on_event`, so that the first event supplies the
  // id.
  Listener Set(const HttpContext& http, ReplyMaker reply, std::string run_id = "");
  Hooks SetAfter(std::chrono::seconds time, const HttpContext& http, ReplyMaker reply,
                 std::string run_id = "");
  // Answers the clients whose deadline has passed.
  void Poll();

 private:
  struct Wait {
    std::weak_ptr<const HttpContext> http;
    ReplyMaker reply;
    // These two are guarded by `mutex_`.
    std::chrono::steady_clock::time_point until;
    std::string run_id;
  };

  std::mutex mutex_;
  std::list<std::shared_ptr<Wait>> waits_;
};

// Returns the time that the header `Prefer: wait=SECONDS` asks for, or else `otherwise`.
std::chrono::seconds WaitTimeOf(const Incoming& incoming, std::chrono::seconds otherwise);

// The 202 reply for a run that has not ended.
Reply UnderwayReply(const std::string& run_id, Status status = Status::kRunning);

}  // namespace runsdk::server
