#pragma once

#include <future>
#include <optional>
#include <string>
#include <vector>

#include "base/net/http_client.h"
#include "server/auth/webhook_key.h"
#include "server/notify/request_cursor.h"
#include "server/records.h"

namespace runsdk::server {

// The stored RequestCursor, which has seen the requests that have been put in the outbox.
struct Cursor {
  // RequestCursor::settled.
  std::string request_id{};
  // When the newest of those requests was made.
  Time created_at{};
  std::optional<std::vector<SeenRequest>> recent{};

  bool operator==(const Cursor&) const = default;
};
RUNSDK_STRUCT(Cursor, request_id, created_at, recent)

// A post in the outbox. Its key starts with the time of its next try.
struct QueuedPost {
  std::string request_id{};
  std::string run_id{};
  int64_t tries = 0;
};
RUNSDK_STRUCT(QueuedPost, request_id, run_id, tries)

// Posts each new request of the store to a URL, and retries until the receiver answers with a 2xx
// status or the request is decided. The outbox is in the store, so any number of servers can share
// the work.
class WebhookNotifier {
 public:
  // Throws INVALID_OPTION if the URL or the secret is not valid.
  WebhookNotifier(Runtime& runtime, const std::string& url, const std::string& secret,
                  std::string inbox_url);

  // Queues the new requests and sends the posts that are due. Blocks until those posts have ended.
  void Poll();
  // Aborts the posts in progress, so that Poll returns soon. The posts stay in the outbox.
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
  RereadTimer reread_;
  internal::HttpClient client_;
};

}  // namespace runsdk::server
