#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/notify/inbox.h"
#include "server/routes/router.h"

namespace runsdk::server {

// The event streams that are open. None of them has a thread.
class Streams {
 public:
  Streams(Runtime& runtime, const AccessControl& access, Privacy& privacy, Inbox& inbox)
      : runtime_(runtime), access_(access), privacy_(privacy), inbox_(inbox) {}

  // That of a run, to its end.
  void OpenForRun(const HttpContext& http, const RunInfo& run);
  // That of the requests that wait.
  void OpenForRequests(const HttpContext& http);

  // Tells what is new. Now and then it ends the streams of those who may no longer look.
  void Poll();

 private:
  struct Stream {
    std::shared_ptr<const HttpContext> http;
    std::shared_ptr<void> slot;
    // Set if it is about the requests that wait.
    std::optional<Access> access_scope{};
    std::optional<PendingCount> sent_count{};
    // The last request that it has passed, unless it wants only their number.
    std::optional<std::string> cursor{};
  };

  void Open(Stream stream);
  void SendUpdates(Stream& stream, const PendingCount& count);

  Runtime& runtime_;
  const AccessControl& access_;
  Privacy& privacy_;
  Inbox& inbox_;
  ConcurrencyLimit concurrency_{32, "event streams"};
  std::mutex mutex_;
  std::list<std::shared_ptr<Stream>> streams_;
  int64_t polls_ = 0;
};

}  // namespace runsdk::server
