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
  Streams(Runtime& runtime, const Guard& guard, Privacy& privacy, Inbox& inbox)
      : runtime_(runtime), guard_(guard), privacy_(privacy), inbox_(inbox) {}

  // That of a run, to its end.
  void OpenForRun(const Visit& visit, const RunInfo& run);
  // That of the requests that wait.
  void OpenForRequests(const Visit& visit);

  // Tells what is new. Now and then it ends the streams of those who may no longer look.
  void Round();

 private:
  struct Stream {
    std::shared_ptr<const Visit> visit;
    std::shared_ptr<void> seat;
    // Set if it is about the requests that wait.
    std::optional<Access> reach{};
    std::optional<PendingCount> told{};
    // The last request that it has passed, unless it wants only their number.
    std::optional<std::string> cursor{};
  };

  void Open(Stream stream);
  void Tell(Stream& stream, const PendingCount& count);

  Runtime& runtime_;
  const Guard& guard_;
  Privacy& privacy_;
  Inbox& inbox_;
  Seats seats_{32, "event streams"};
  std::mutex mutex_;
  std::list<std::shared_ptr<Stream>> streams_;
  int64_t rounds_ = 0;
};

}  // namespace runsdk::server
