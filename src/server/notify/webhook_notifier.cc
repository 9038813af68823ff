#include "server/notify/webhook_notifier.h"

#include <algorithm>

#include "server/auth/hashes.h"
#include "server/log.h"
#include "server/shapes.h"

namespace runsdk::server {
namespace {

using internal::HttpResponse;

constexpr std::chrono::seconds kPostTime(10);

std::string CheckedWebhookUrl(const std::string& url) {
  auto parsed = Result<internal::Url>::Of([&] { return internal::Url::Normalize(url); });
  // The URL may hold a secret, so the message does not repeat it.
  if (!parsed.ok() || url.find('#') < url.find('?'))
    throw Error(code::kInvalidOption,
                "the URL of the webhook must start with http:// or https:// and a host in ASCII, "
                "and have no user, fragment, backslash or control character in it");
  return parsed.value().text();
}

// The body of the response is not needed, so a body that is too large is no failure.
bool HasAnswered(const HttpResponse& response) {
  return response.error.empty() || response.fault == HttpResponse::Fault::kTooLarge;
}

std::string KeyOfPost(Time due, const QueuedPost& post) { return Padded(due) + post.request_id; }

Cursor RecordOf(const RequestCursor& cursor, Time created_at) {
  return {.request_id = cursor.settled(), .created_at = created_at, .recent = cursor.recent()};
}

}  // namespace

WebhookNotifier::WebhookNotifier(Runtime& runtime, const std::string& url,
                                 const std::string& secret, std::string inbox_url)
    : runtime_(runtime),
      url_(CheckedWebhookUrl(url)),
      url_hash_(HashOf(url)),
      key_(secret),
      inbox_url_(std::move(inbox_url)),
      cursors_(runtime, "serve cursors"),
      outbox_(runtime, "serve outbox " + url_hash_) {
  if (!cursors_.Find(url_hash_))
    cursors_.Apply(
        {cursors_.Put(url_hash_, RecordOf(RequestCursor::Skipping(runtime_, {}), {}), "")});
}

void WebhookNotifier::Poll() {
  Collect();
  Deliver();
}

void WebhookNotifier::Collect() {
  static constexpr size_t kPostsAtOnce = 200;
  const auto [key, version, before] = cursors_.Find(url_hash_).value();
  RequestCursor cursor(before.request_id, before.recent.value_or(std::vector<SeenRequest>()));
  Time newest = before.created_at;
  std::vector<ItemChange> changes;
  const auto queue = [&](const Request& request, bool /*late*/) {
    newest = std::max(newest, request.created_at);
    // The list has started over. No request takes this long from its making to the store.
    if (request.created_at < before.created_at - std::chrono::hours(1)) return;
    const QueuedPost post{.request_id = request.id, .run_id = request.run_id};
    changes.push_back(outbox_.Put(KeyOfPost(WallTime(), post), post));
  };
  if (!cursor.recent().empty() && reread_.IsDue(runtime_.CountPending().get())) {
    cursor.Read(runtime_, {}, kPostsAtOnce, queue);
  } else {
    cursor.ReadNewest(runtime_, {}, kPostsAtOnce, queue);
  }
  const Cursor after = RecordOf(cursor, newest);
  if (after == before) return;
  changes.insert(changes.begin(), cursors_.Put(key, after, version));
  cursors_.Apply(changes);
}

std::optional<Request> WebhookNotifier::IfPending(const QueuedPost& post) {
  if (runtime_.Runs({.run_id = post.run_id}).get().empty()) return std::nullopt;
  const std::vector<Request> requests = runtime_.Get(post.run_id).get().requests;
  const auto found = std::ranges::find(requests, post.request_id, &Request::id);
  return found == requests.end() ? std::nullopt : std::optional(*found);
}

// The operator chose the URL, so it may have any address, even a private one.
std::future<HttpResponse> WebhookNotifier::Post(const Request& request) {
  std::string body(Value::Object({{"type", "request.pending"},
                                  {"timestamp", FormatTime(request.created_at)},
                                  {"url", inbox_url_ + "/#/runs/" + request.run_id},
                                  {"data", ShapeOf(request)}})
                       .text());
  Headers headers = key_.Sign(request.id, WallTime(), body);
  headers["content-type"] = "application/json";
  const auto ended = std::make_shared<std::promise<HttpResponse>>();
  std::future<HttpResponse> response = ended->get_future();
  client_.Start({.method = "POST",
                 .url = url_,
                 .headers = std::move(headers),
                 .body = std::move(body),
                 .timeout_ms = std::chrono::milliseconds(kPostTime).count(),
                 .at_most_once = true},
                nullptr, [ended](HttpResponse whole) { ended->set_value(std::move(whole)); });
  return response;
}

void WebhookNotifier::Deliver() {
  struct Started {
    std::string key;
    QueuedPost post;
    std::future<HttpResponse> response;
  };
  std::vector<Started> posts;
  for (auto& [key, version, post] : outbox_.Due(16)) {
    // If this server dies now, another tries by then.
    const std::string taken = KeyOfPost(WallTime() + (3 * kPostTime), post);
    ++post.tries;
    if (!outbox_.Apply({outbox_.Remove(key, version), outbox_.Put(taken, post)})) continue;
    const std::optional<Request> request = IfPending(post);
    if (!request) {
      outbox_.Apply({outbox_.Remove(taken)});
      continue;
    }
    posts.push_back({taken, post, Post(*request)});
  }
  for (auto& [key, post, future] : posts) {
    const HttpResponse response = future.get();
    std::vector<ItemChange> changes{outbox_.Remove(key)};
    if (!HasAnswered(response) || response.status / 100 != 2) {
      // The URL may hold a secret, and so may a message about it.
      Log("the webhook has not taken " + post.request_id + ": " +
          (HasAnswered(response) ? "status " + std::to_string(response.status) : "no answer"));
      const std::chrono::seconds wait(
          std::min<int64_t>(int64_t{1} << std::min<int64_t>(2 * (post.tries - 1), 12), 3600));
      changes.push_back(outbox_.Put(KeyOfPost(WallTime() + wait, post), post));
    }
    outbox_.Apply(changes);
  }
}

}  // namespace runsdk::server
