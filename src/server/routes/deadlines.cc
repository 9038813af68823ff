#include "server/routes/deadlines.h"

#include <algorithm>
#include <charconv>
#include <utility>

namespace runsdk::server {

std::chrono::seconds WaitTimeOf(const Incoming& incoming, std::chrono::seconds otherwise) {
  static constexpr std::string_view kName = "wait=";
  const std::string prefer = LowerCase(incoming.Header("prefer"));
  auto seconds = static_cast<uint32_t>(otherwise.count());
  if (const size_t at = prefer.find(kName); at != std::string::npos)
    std::from_chars(prefer.data() + at + kName.size(), prefer.data() + prefer.size(), seconds);
  return std::chrono::seconds(seconds);
}

Deadlines::Listener Deadlines::Set(const HttpContext& http, ReplyMaker reply, std::string run_id) {
  return SetAfter(WaitTimeOf(http.incoming, std::chrono::minutes(1)), http, std::move(reply),
                  std::move(run_id))
      .on_event;
}

Deadlines::Hooks Deadlines::SetAfter(std::chrono::seconds time, const HttpContext& http,
                                     ReplyMaker reply, std::string run_id) {
  // A run that is never stored gives its events just before its outcome, and its id is of no use.
  static constexpr std::chrono::milliseconds kTimeForOutcome(50);
  const auto wait =
      std::make_shared<Wait>(http.weak_from_this(), std::move(reply),
                             std::chrono::steady_clock::now() + time, std::move(run_id));
  const auto on_event = [this, wait](const Event& event) {
    const std::scoped_lock held(mutex_);
    if (!wait->run_id.empty()) return;
    wait->run_id = event.run_id;
    wait->until = std::max(wait->until, std::chrono::steady_clock::now() + kTimeForOutcome);
  };
  const auto is_awaited = [this, wait] {
    const std::shared_ptr<const HttpContext> client = wait->http.lock();
    const std::scoped_lock held(mutex_);
    wait->run_id.clear();
    return client && !client->is_answered;
  };
  const std::scoped_lock lock(mutex_);
  waits_.push_back(wait);
  return {.on_event = on_event, .is_awaited = is_awaited};
}

void Deadlines::Poll() {
  const std::scoped_lock lock(mutex_);
  waits_.remove_if([now = std::chrono::steady_clock::now()](const std::shared_ptr<Wait>& wait) {
    const std::shared_ptr<const HttpContext> http = wait->http.lock();
    if (!http) return true;
    if (now < wait->until || wait->run_id.empty()) return false;
    http->Send(wait->reply(wait->run_id));
    return true;
  });
}

Reply UnderwayReply(const std::string& run_id, Status status) {
  return JsonReply(Value::Object({{"status", status}, {"runId", run_id}}), 202);
}

}  // namespace runsdk::server
