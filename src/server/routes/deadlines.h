#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "server/routes/router.h"

namespace runsdk::server {

// An attempt can take an hour, and a client that gives up on it would start the run again. So one
// that has waited long enough is told which run to ask for.
class Deadlines {
 public:
  using Listener = std::function<void(const Event&)>;

  // Gives the `on_event` for the run, from which it learns the id unless that is given. It waits a
  // minute, or as long as the header `Prefer: wait=SECONDS` says.
  Listener Set(const HttpContext& http, std::function<Reply(const std::string& run_id)> reply,
               std::string run_id = "");
  // Answers those whose time is up.
  void Poll();

 private:
  struct Wait {
    std::weak_ptr<const HttpContext> http;
    std::chrono::steady_clock::time_point until;
    std::function<Reply(const std::string&)> reply;
    // Under the mutex.
    std::string run_id;
  };

  std::mutex mutex_;
  std::list<std::shared_ptr<Wait>> waits_;
};

// The 202 for a run that has not ended.
Reply UnderwayReply(const std::string& run_id, Status status = Status::kRunning);

}  // namespace runsdk::server
