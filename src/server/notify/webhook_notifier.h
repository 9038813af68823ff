#pragma once

#include <future>
#include <optional>
#include <string>

#include "base/net/http_client.h"
#include "server/auth/webhook_key.h"
#include "server/records.h"

namespace runsdk::server {

// The last request that has been put in the outbox.
struct Cursor {
  std::string request_id{};
  Time created_at{};
};
RUNSDK_STRUCT(Cursor, request_id, created_at)

// Its key starts with the time of its next try.
struct QueuedPost {
  std::string request_id{};
  std::string run_id{};
  int64_t tries = 0;
};
RUNSDK_STRUCT(QueuedPost, request_id, run_id, tries)

// Posts each new request of the store to a URL, until that takes it or the request is decided. What
// is still to be posted is in the store, so any number of servers can share the work.
class WebhookNotifier {
 public:
  // Throws INVALID_OPTION.
  WebhookNotifier(Runtime& runtime, const std::string& url, const std::string& secret,
                  std::string inbox_url);

  void Poll();
  // Cuts a round short.
  void Close() { client_.Close(); }

 private:
  void Collect();
  void Deliver();
  std::future<internal::HttpResponse> Post(const Request& request);
  std::optional<Request> IfPending(const QueuedPost& post);

  Runtime& runtime_;
  const std::string url_;
  // Identifies the URL in the store, since the URL itself may hold a secret.
  const std::string url_hash_;
  const WebhookKey key_;
  const std::string inbox_url_;
  const Space<Cursor> cursors_;
  const Space<QueuedPost> outbox_;
  internal::HttpClient client_;
};

}  // namespace runsdk::server
